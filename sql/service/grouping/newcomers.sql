-- The users who have events in a period and no row, in the order of their first events.
WITH users AS MATERIALIZED (
    SELECT user_id, min(occurred_at) AS first_at FROM ({{counted_events}}) events GROUP BY user_id
)

SELECT user_id FROM users
WHERE (SELECT true FROM weekboard.scores s WHERE s.user_id = users.user_id AND s.period_id = :period_id) IS NULL
ORDER BY first_at, user_id
