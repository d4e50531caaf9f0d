-- grouping/misplaced(board_id, kept_from, carries_over, label, starts_at, ends_at, period_id, total_groups, carry_over, first_version, period_start, feeds_next, is_divided, top_level, segment_by, idleness, day_starts, closed_version, results_version)
WITH members AS MATERIALIZED (
    SELECT array_agg(user_id) AS user_ids, array_agg(league) AS levels, array_agg(placed_version) AS versions,
           array_agg(inherited_league) AS inherited, array_agg(reason) AS reasons, array_agg(segment) AS segments
    FROM (
        SELECT user_id, league, placed_version, inherited_league, reason, segment FROM weekboard.scores
        WHERE period_id = $7 AND first_group IS NOT NULL AND placed_version IS NOT NULL
        ORDER BY weekboard._seat_group(first_group, group_id), user_id
    ) s
),
seats AS MATERIALIZED (
    SELECT u.* FROM members, unnest(levels, versions, inherited, reasons, segments) WITH ORDINALITY
                             AS u (stored, version, inherited, stored_reason, segment, turn)
),
dues AS MATERIALIZED (SELECT d.* FROM members, LATERAL (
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
) d),
compared AS MATERIALIZED (
    SELECT turn, user_id, stored::integer, stored_reason, segment, version, source_id,
           least(greatest(earned, inherited), $14) AS due,
           weekboard._reason(step, has_idled, earned, inherited, false) AS due_reason
    FROM seats FULL JOIN dues USING (turn)
)
SELECT user_id, stored, due, stored_reason, due_reason, segment, source_id IS NOT NULL AS has_source,
       coalesce((SELECT reopened_version FROM weekboard.period_results WHERE period_id = source_id) > version, false)
       AS predates_reopening
FROM compared WHERE due <> stored OR due_reason <> stored_reason
ORDER BY turn
