-- The prize list: ranks 1 to 3 of every group, ties included.
-- psql -v board=weekly -v period=2026-W52 -f top_three.sql
SELECT group_id, rank, user_id, points
FROM weekboard.standings
WHERE board = :'board' AND period = :'period' AND rank <= 3
ORDER BY group_id, rank, user_id;
