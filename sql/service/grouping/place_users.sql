INSERT INTO weekboard.placements (board_id, user_id, league)
SELECT :board_id, * FROM unnest(:user_ids, :levels)
ON CONFLICT (user_id, board_id) DO UPDATE SET league = excluded.league, is_inherited = false
