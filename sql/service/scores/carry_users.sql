-- Sets some users' carry in a period from their points in the one before.
-- Rows are written in key order, as batches of events write them, so the two cannot deadlock.
INSERT INTO weekboard.scores (period_id, label, total_groups, user_id, tally, own_points, carried_points, reached_at)
SELECT :period_id, :label, :total_groups, user_id, '{}', 0, due, :period_start
FROM (
    SELECT user_id,
           trunc(:carry_over::numeric * (
               coalesce((SELECT own_points + carried_points FROM weekboard.scores s
                         WHERE s.user_id = users.user_id AND s.period_id = :previous_id), 0)
               + coalesce((SELECT points FROM weekboard.carry_transfers t
                           WHERE t.user_id = users.user_id AND t.period_id = :previous_id), 0)), 6) AS due,
           coalesce((SELECT carried_points FROM weekboard.scores s
                     WHERE s.user_id = users.user_id AND s.period_id = :period_id), 0) AS given
    FROM (SELECT DISTINCT unnest(:user_ids) COLLATE "C" AS user_id) users
    -- Keeps the lookups from being repeated in the outer filter.
    OFFSET 0
) carries
WHERE due <> given
ORDER BY user_id
ON CONFLICT (user_id, period_id) DO UPDATE SET carried_points = excluded.carried_points
RETURNING user_id
