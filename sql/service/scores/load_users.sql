-- The rows of some users in a period, whatever their groups.
SELECT s.user_id, s.points, u.profile::text, s.excluded OR u.hidden IS TRUE AS is_unranked, false AS is_gap,
       s.reached_at
FROM weekboard.scores s
LEFT JOIN weekboard.users u USING (user_id)
WHERE s.period_id = :period_id AND s.user_id = ANY (:user_ids)
