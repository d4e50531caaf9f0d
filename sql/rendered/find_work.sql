-- feed/find_work(now, kept_since)
SELECT board_id, f.label IS NOT NULL AS is_watching,
       (SELECT min(due_at) <= $1 FROM weekboard.changed_groups q
        WHERE q.board_id = f.board_id AND isfinite(due_at)) IS TRUE AS has_due_groups,
       (needed.at < $2 OR NOT EXISTS (SELECT FROM weekboard._boards WHERE id = f.board_id)
        OR (SELECT (g.label, g.generation) < (needed.label, needed.generation) FROM weekboard.compared_groups g
            WHERE g.board_id = f.board_id ORDER BY g.label, g.generation LIMIT 1)) IS TRUE AS has_leftovers
FROM weekboard.feeds f, LATERAL (
SELECT oldest.at, coalesce(oldest.label, f.label, '~') AS label,
       coalesce(oldest.generation, f.generation, 0) AS generation
FROM (SELECT f.board_id) feed
LEFT JOIN LATERAL (
    SELECT at, label, generation FROM weekboard.comparisons c
    WHERE c.board_id = feed.board_id AND c.last_item > f.pruned_through ORDER BY c.last_item LIMIT 1
) oldest ON true
) needed
