-- Each answer is the first entry of an index, however long the queue and the feed are.
SELECT board_id, f.label IS NOT NULL AS is_watching,
       (SELECT min(due_at) <= :now FROM weekboard.changed_groups q
        WHERE q.board_id = f.board_id AND isfinite(due_at)) IS TRUE AS has_due_groups,
       (needed.at < :kept_since OR NOT EXISTS (SELECT FROM weekboard._boards WHERE id = f.board_id)
        OR (SELECT (g.label, g.generation) < (needed.label, needed.generation) FROM weekboard.compared_groups g
            WHERE g.board_id = f.board_id ORDER BY g.label, g.generation LIMIT 1)) IS TRUE AS has_leftovers
FROM weekboard.feeds f, LATERAL ({{oldest_needed}}) needed
