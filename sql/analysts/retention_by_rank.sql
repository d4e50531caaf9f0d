-- Of those who finished the period before at each rank, how many came back in this one.
-- psql -v board=weekly -v period=2026-W52 -f retention_by_rank.sql
WITH finished AS (
    SELECT user_id, rank
    FROM weekboard.standings
    WHERE board = :'board' AND period = (
        SELECT this.previous_period FROM weekboard.periods AS this
        WHERE this.board = :'board' AND this.period = :'period'
    )
),

-- By tallies, because a user with nothing but carried points has not come back.
came_back AS (
    SELECT DISTINCT user_id FROM weekboard.tallies
    WHERE board = :'board' AND period = :'period'
)

SELECT
    finished.rank,
    count(*) AS players,
    count(came_back.user_id) AS came_back,
    round(100.0 * count(came_back.user_id) / count(*), 1) AS percent
FROM finished
LEFT JOIN came_back ON finished.user_id = came_back.user_id
GROUP BY finished.rank
ORDER BY finished.rank;
