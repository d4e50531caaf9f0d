-- The oldest period with base tallies of each board, deleted boards included.
SELECT id, label FROM weekboard.boards b, LATERAL (
    SELECT label FROM weekboard.base_tallies WHERE board_id = b.id ORDER BY label LIMIT 1) oldest
