-- The users who have events in a period and no row, in the order of their first events. Deleted ones came first.
WITH
remaining AS MATERIALIZED (
    SELECT user_id, min(occurred_at) AS first_at FROM ({{counted_events}}) events GROUP BY user_id
),
users AS (
    SELECT user_id, first_at FROM remaining
    UNION ALL
    SELECT user_id, '-infinity' FROM weekboard.base_tallies WHERE board_id = :board_id AND label = :label
)

SELECT user_id FROM users
WHERE (SELECT true FROM weekboard.scores s WHERE s.user_id = users.user_id AND s.period_id = :period_id) IS NULL
GROUP BY user_id ORDER BY min(first_at), user_id
