-- Gives the scores of one range of groups another, and so moves their users: group_id is generated.
-- A draft gets the other rows too.
INSERT INTO weekboard.scores
    (period_id, total_groups, first_group, user_id, label, league, board_id, placed_version, inherited_league,
     reason, tally, own_points, carried_points, reached_at, excluded)
SELECT :target_id, CASE WHEN moves THEN :new_groups ELSE total_groups END,
       CASE WHEN moves THEN :new_first_group ELSE first_group END, user_id, label,
       league, board_id, placed_version, inherited_league, reason, tally, own_points, carried_points, reached_at,
       excluded
FROM (
    SELECT *, (first_group IS NOT DISTINCT FROM :first_group) AS moves
    FROM weekboard.scores WHERE period_id = :period_id AND {{chosen_scores}}
) chosen
WHERE moves OR :target_id <> :period_id
ON CONFLICT (user_id, period_id) DO UPDATE
SET (total_groups, first_group, tally, own_points, reached_at, excluded) = (
    excluded.total_groups, excluded.first_group, excluded.tally, excluded.own_points, excluded.reached_at,
    excluded.excluded)
