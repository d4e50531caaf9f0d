-- pruning/add_to_bases(board_id, kept_from, carries_over, kinds, season_start, season_end, label, starts_at, ends_at, period_id, total_groups, carry_over, first_version, period_start, feeds_next, is_divided, top_level, segment_by, idleness, day_starts, closed_version, results_version, user_id, guest_id)
WITH added AS MATERIALIZED (DELETE FROM weekboard.base_tallies WHERE board_id = $1 AND label = $7 AND user_id = $24 RETURNING $23 AS user_id, kind, measures)
INSERT INTO weekboard.base_tallies AS old (board_id, label, user_id, kind, measures)
SELECT $1, $7, user_id, kind, measures FROM added ORDER BY user_id
ON CONFLICT (board_id, label, user_id, kind) DO UPDATE
SET measures = (SELECT jsonb_build_array((had -> 0)::numeric + (more -> 0)::numeric, (had -> 1)::numeric + (more -> 1)::numeric) FROM (SELECT old.measures AS had, excluded.measures AS more) parts)
