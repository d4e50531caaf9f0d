-- Deletes the first groups of a dropped period with leagues, and keeps the league that each of their users goes to.
-- Periods are swept oldest first, so the last place to go is the latest.
WITH
cut AS MATERIALIZED (
    SELECT max(group_id) AS last_group
    FROM (SELECT {{seat_group}} AS group_id FROM weekboard.scores
          WHERE period_id = :period_id AND first_group IS NOT NULL ORDER BY 1 LIMIT :limit) batch
),
removed AS (
    DELETE FROM weekboard.scores
    WHERE period_id = :period_id AND first_group IS NOT NULL AND {{seat_group}} <= (SELECT last_group FROM cut)
    RETURNING user_id, league
),
moves AS MATERIALIZED (
    SELECT user_id, step FROM weekboard._ranks
    WHERE period_id = :period_id AND group_id <= (SELECT last_group FROM cut) AND user_id IS NOT NULL
),
outcomes AS MATERIALIZED (
    SELECT user_id, league, coalesce(step, weekboard._unranked_step(:period_id, user_id), 0) AS step
    FROM removed FULL JOIN moves USING (user_id)
)

INSERT INTO weekboard.retained_leagues (user_id, board_id, league, step, idle_since)
SELECT user_id, :board_id, league + step, step, (SELECT ends_at FROM weekboard.board_periods WHERE id = :period_id)
FROM outcomes
ON CONFLICT (user_id, board_id) DO UPDATE
SET league = excluded.league, step = excluded.step, idle_since = excluded.idle_since
