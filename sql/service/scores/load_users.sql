-- The rows of some users in a period, whatever their groups, as group_rows.sql gives them.
SELECT s.user_id, s.points, u.profile::text, s.reached_at, s.reason,
       CASE WHEN weekboard._is_ranked(excluded, points, tally) AND u.hidden IS NOT TRUE
                 AND (SELECT true FROM weekboard._opted_out o
                      WHERE o.period_id = :period_id AND o.user_id = s.user_id) IS NULL THEN 'ranked'
            WHEN s.league > 0 AND weekboard._unranked_step(:period_id, s.user_id) < 0 THEN 'unranked_and_demoted'
            ELSE 'unranked' END AS visibility
FROM weekboard.scores s
LEFT JOIN weekboard.users u USING (user_id)
WHERE s.period_id = :period_id AND s.user_id = ANY (:user_ids)
UNION ALL
SELECT '', 0, NULL, NULL, NULL, 'revised'
WHERE (SELECT revision FROM weekboard.board_periods WHERE id = :period_id) IS DISTINCT FROM :revision
  AND :revision IS NOT NULL
