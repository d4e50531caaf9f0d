-- grouping/regroup_scores(period_id, user_ids, first_group, new_first_group, new_groups, target_id)
INSERT INTO weekboard.scores
    (period_id, total_groups, first_group, user_id, label, league, board_id, placed_version, inherited_league,
     reason, tally, own_points, carried_points, reached_at, excluded)
SELECT $6, CASE WHEN moves THEN $5 ELSE total_groups END,
       CASE WHEN moves THEN $4 ELSE first_group END, user_id, label,
       league, board_id, placed_version, inherited_league, reason, tally, own_points, carried_points, reached_at,
       excluded
FROM (
    SELECT *, (first_group IS NOT DISTINCT FROM $3) AS moves
    FROM weekboard.scores WHERE period_id = $1 AND CASE WHEN $2 IS NULL THEN group_id IS NOT NULL ELSE user_id = ANY ($2) END
) chosen
WHERE moves OR $6 <> $1
ON CONFLICT (user_id, period_id) DO UPDATE
SET (total_groups, first_group, tally, own_points, reached_at, excluded) = (
    excluded.total_groups, excluded.first_group, excluded.tally, excluded.own_points, excluded.reached_at,
    excluded.excluded)
