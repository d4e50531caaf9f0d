-- One group's ranking.
-- psql -v board=weekly -v period=2026-W52 -v group=0 -f group_ranking.sql
SELECT rank, user_id, points
FROM weekboard.standings
WHERE board = :'board' AND period = :'period' AND group_id = :'group'
ORDER BY rank, user_id;
