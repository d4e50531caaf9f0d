WITH unqueued AS (DELETE FROM weekboard.changed_groups WHERE board_id = :board_id)

UPDATE weekboard.feeds SET label = NULL, generation = NULL, notify_every = NULL, next_group = NULL
WHERE board_id = :board_id
