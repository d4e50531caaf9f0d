-- feed/prune_groups(board_id, kept_since, limit)
WITH unneeded AS (
    SELECT old.ctid AS address FROM weekboard.feeds f, LATERAL (
SELECT oldest.at, coalesce(oldest.label, f.label, '~') AS label,
       coalesce(oldest.generation, f.generation, 0) AS generation
FROM (SELECT f.board_id) feed
LEFT JOIN LATERAL (
    SELECT at, label, generation FROM weekboard.comparisons c
    WHERE c.board_id = feed.board_id AND c.last_item > f.pruned_through ORDER BY c.last_item LIMIT 1
) oldest ON true
) needed, LATERAL (
        SELECT ctid FROM weekboard.compared_groups g
        WHERE g.board_id = f.board_id AND (g.label, g.generation) < (needed.label, needed.generation)
        ORDER BY g.label, g.generation LIMIT $3
    ) old
    WHERE f.board_id = $1
)
DELETE FROM weekboard.compared_groups WHERE ctid = ANY (ARRAY(SELECT address FROM unneeded))
