-- grouping/misplaced(board_id, kept_from, carries_over, label, starts_at, ends_at, period_id, total_groups, carry_over, first_version, period_start, feeds_next, is_divided, top_level, closed_version, results_version)
WITH members AS MATERIALIZED (
    SELECT array_agg(user_id) AS user_ids, array_agg(league) AS levels, array_agg(placed_version) AS versions,
           array_agg(inherited_league) AS inherited
    FROM (
        SELECT user_id, league, placed_version, inherited_league FROM weekboard.scores
        WHERE period_id = $7 AND first_group IS NOT NULL AND placed_version IS NOT NULL
        ORDER BY weekboard._seat_group(first_group, group_id), user_id
    ) s
)
SELECT user_id, levels[turn]::integer AS stored, due, source_id IS NOT NULL AS has_source,
       coalesce((SELECT reopened_version FROM weekboard.period_results WHERE period_id = source_id) > versions[turn],
                false) AS predates_reopening
FROM members, LATERAL (
SELECT *, CASE WHEN is_by_hand AND placed IS NOT NULL THEN placed ELSE greatest(earned, placed) END AS league
FROM (
    SELECT d.user_id, turn, source_id, is_by_hand, CASE WHEN has_used_placement IS NOT TRUE THEN placed END AS placed,
           CASE WHEN p.label >= coalesce((SELECT label FROM weekboard.board_periods WHERE id = source_id), '')
                THEN p.earned ELSE d.earned END AS earned
    FROM weekboard._due_leagues($1, $4, user_ids) d
    LEFT JOIN pg_temp.previewed_leagues p ON p.user_id = d.user_id COLLATE "C"
) previewed
) dues,
     LATERAL (SELECT least(greatest(dues.earned, inherited[turn]), $14) AS due) capped
WHERE due <> levels[turn]
ORDER BY turn
