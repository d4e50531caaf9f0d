-- scores/preview_seats(board_id, kept_from, carries_over, label, starts_at, ends_at, period_id, total_groups, carry_over, first_version, period_start, feeds_next, is_divided, top_level, segment_by, idleness, day_starts, closed_version, results_version, user_ids, target_id)
WITH
arrivals AS MATERIALIZED (
    SELECT array_agg(arrival ORDER BY turn) AS user_ids FROM unnest($20) WITH ORDINALITY AS u (arrival, turn)
    WHERE NOT EXISTS (SELECT FROM (SELECT user_id FROM weekboard.opt_outs WHERE board_id = $1 AND weekboard._is_out(out_at, back_at, $6)) o WHERE o.user_id = arrival)
),
due AS MATERIALIZED (
    SELECT dues.user_id, turn, least(league, coalesce($14, 0)) AS level, placed, segment
    FROM arrivals, LATERAL (
SELECT *, CASE WHEN is_by_hand AND placed IS NOT NULL THEN placed ELSE greatest(earned, placed) END AS league
FROM (
    SELECT d.user_id, turn, source_id, is_by_hand, CASE WHEN has_used_placement IS NOT TRUE THEN placed END AS placed,
           coalesce(later.earned, d.earned) AS earned, coalesce(later.step, d.step) AS step,
           coalesce(later.earned < p.outcome, has_idled) AS has_idled
    FROM weekboard._due_leagues($1, $4, $16, user_ids) d
    LEFT JOIN pg_temp.previewed_leagues p ON p.user_id = d.user_id COLLATE "C"
    LEFT JOIN LATERAL (
        SELECT p.step, weekboard._after_idleness(p.outcome, greatest(p.ends_at, back_at), $16) AS earned
        WHERE p.label >= coalesce((SELECT label FROM weekboard.board_periods WHERE id = source_id), '')
    ) later ON true
) previewed
) dues, weekboard._segment_of($15, dues.user_id)
),
seated AS (
    INSERT INTO pg_temp.previewed_seats (user_id, first_group, total_groups, league, inherited_league)
    SELECT user_id, first_group, total_groups, CASE WHEN $14 IS NOT NULL THEN level END, placed
    FROM weekboard._next_seats($21, ARRAY(SELECT d.level FROM due d ORDER BY d.turn),
                               ARRAY(SELECT d.segment FROM due d ORDER BY d.turn))
    FULL JOIN due USING (turn)
)
SELECT level, count(*) FROM due GROUP BY level
