SELECT b.id AS board_id, i.id::text AS installation, coalesce(pruned_through, 0) AS pruned_through
FROM weekboard._boards b CROSS JOIN weekboard.installation i LEFT JOIN weekboard.feeds ON board_id = b.id
WHERE name = :board
