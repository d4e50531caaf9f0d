WITH unqueued AS (DELETE FROM weekboard.changed_groups WHERE board_id = :board_id)

INSERT INTO weekboard.feeds (board_id, label, generation, notify_every, next_group)
VALUES (:board_id, :label, :generation, :notify_every, 0)
ON CONFLICT (board_id) DO UPDATE
SET label = excluded.label, generation = excluded.generation, notify_every = excluded.notify_every, next_group = 0
