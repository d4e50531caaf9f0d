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
    WHERE period_id = :period_id AND group_id <= (SELECT last_group FROM cut) AND step <> 0
)
INSERT INTO weekboard.retained_leagues (user_id, board_id, league)
SELECT user_id, :board_id, league + coalesce(step, 0) FROM removed FULL JOIN moves USING (user_id)
ON CONFLICT (user_id, board_id) DO UPDATE SET league = excluded.league
