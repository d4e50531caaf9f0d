-- How many players each league has, and how many of them go up and down as things stand. Largest first.
-- psql -v board=weekly -v period=2026-W52 -f league_players.sql
SELECT
    league,
    count(*) AS players,
    count(DISTINCT group_id) AS groups,
    count(*) FILTER (WHERE outcome = 'promoted') AS promoted,
    count(*) FILTER (WHERE outcome = 'demoted') AS demoted,
    percentile_cont(0.5) WITHIN GROUP (ORDER BY points) AS median_points
FROM weekboard.standings
WHERE board = :'board' AND period = :'period' AND league IS NOT NULL
GROUP BY league
ORDER BY count(*) DESC, league ASC;
