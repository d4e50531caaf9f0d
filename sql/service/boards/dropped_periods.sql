SELECT b.id AS board_id, p.id FROM weekboard.boards b, LATERAL (
    SELECT id, label FROM weekboard.board_periods WHERE board_id = b.id ORDER BY label LIMIT 1) p
WHERE b.name IS NULL OR p.label < b.kept_from
