-- Of those who were promoted, were demoted or stayed in each league in the period before, how many came back.
-- psql -v board=weekly -v period=2026-W52 -f retention_by_outcome.sql
WITH finished AS (
    SELECT user_id, league, outcome
    FROM weekboard.standings
    WHERE board = :'board' AND league IS NOT NULL AND period = (
        SELECT this.previous_period FROM weekboard.periods AS this
        WHERE this.board = :'board' AND this.period = :'period'
    )
),

came_back AS (
    SELECT DISTINCT user_id FROM weekboard.tallies
    WHERE board = :'board' AND period = :'period'
)

SELECT
    finished.league,
    finished.outcome,
    count(*) AS players,
    count(came_back.user_id) AS came_back,
    round(100.0 * count(came_back.user_id) / count(*), 1) AS percent
FROM finished
LEFT JOIN came_back ON finished.user_id = came_back.user_id
GROUP BY finished.league, finished.outcome
ORDER BY finished.league, finished.outcome;
