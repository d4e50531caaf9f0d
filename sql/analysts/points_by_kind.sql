-- What each kind of event contributed. Under the default policy, a kind's total is its points.
-- psql -v board=weekly -v period=2026-W52 -f points_by_kind.sql
SELECT kind, count(*) AS players, sum(events) AS events, sum(total) AS total
FROM weekboard.tallies
WHERE board = :'board' AND period = :'period'
GROUP BY kind
ORDER BY sum(total) DESC, kind ASC;
