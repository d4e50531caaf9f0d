-- Under load nearly all are waiting already, and cost one look into an index. Sub-selects keep these lookups by key.
INSERT INTO weekboard.changed_groups (board_id, group_id, changed_at, due_at)
SELECT :board_id, id, :now, greatest(:now, (
    SELECT compared_at + make_interval(secs => :notify_every) FROM weekboard.compared_groups
    WHERE board_id = :board_id AND label = :label AND generation = :generation AND group_id = id))
FROM unnest((SELECT :group_ids)) AS id
WHERE (SELECT true FROM weekboard.changed_groups WHERE board_id = :board_id AND group_id = id) IS NULL
