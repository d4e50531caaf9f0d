-- How many users went from each league in the period before to each league in this one.
-- "(absent)" stands for no league in that period: newcomers, and those who sat it out.
-- psql -v board=weekly -v period=2026-W52 -f league_flow.sql
WITH earlier AS (
    SELECT user_id, league FROM weekboard.standings
    WHERE board = :'board' AND league IS NOT NULL AND period = (
        SELECT this.previous_period FROM weekboard.periods AS this
        WHERE this.board = :'board' AND this.period = :'period'
    )
),

later AS (
    SELECT user_id, league FROM weekboard.standings
    WHERE board = :'board' AND league IS NOT NULL AND period = :'period'
)

SELECT
    coalesce(earlier.league, '(absent)') AS from_league,
    coalesce(later.league, '(absent)') AS to_league,
    count(*) AS players
FROM earlier
FULL JOIN later ON earlier.user_id = later.user_id
GROUP BY earlier.league, later.league
ORDER BY earlier.league NULLS FIRST, later.league NULLS FIRST;
