-- Sets the carry of users $2 in period $3 (label $4, $5 groups, share $6) from period $1.
-- Rows are written in key order, as batches of events write them, so the two cannot deadlock.
INSERT INTO weekboard.scores (period_id, label, total_groups, user_id, tally, own_points, carried_points)
SELECT $3, $4, $5, user_id, '{}', 0, due
FROM (
    SELECT user_id,
           coalesce((SELECT trunc($6::text::numeric * (own_points + carried_points), 6) FROM weekboard.scores s
                     WHERE s.user_id = users.user_id AND s.period_id = $1), 0) AS due,
           coalesce((SELECT carried_points FROM weekboard.scores s
                     WHERE s.user_id = users.user_id AND s.period_id = $3), 0) AS given
    FROM (SELECT DISTINCT unnest($2::text[]) COLLATE "C" AS user_id) users
    -- Keeps the lookups from being repeated in the outer filter.
    OFFSET 0
) carries
WHERE due <> given
ORDER BY user_id
ON CONFLICT (user_id, period_id) DO UPDATE SET carried_points = excluded.carried_points
RETURNING user_id
