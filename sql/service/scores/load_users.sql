-- The rows of some users in a period, whatever their groups, as group_rows.sql gives them.
SELECT s.user_id, s.points, u.profile::text, s.reached_at,
       CASE WHEN weekboard._is_ranked(excluded, points, tally) AND u.hidden IS NOT TRUE THEN 'ranked'
            ELSE 'unranked' END AS visibility
FROM weekboard.scores s
LEFT JOIN weekboard.users u USING (user_id)
WHERE s.period_id = :period_id AND s.user_id = ANY (:user_ids)
UNION ALL
SELECT '', 0, NULL, NULL, 'revised'
WHERE (SELECT revision FROM weekboard.board_periods WHERE id = :period_id) IS DISTINCT FROM :revision
  AND :revision IS NOT NULL
