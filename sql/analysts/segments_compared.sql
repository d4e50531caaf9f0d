-- Each segment's players, how full its groups are, and what it takes to do well there. Largest first.
-- psql -v board=weekly -v period=2026-W52 -f segments_compared.sql
SELECT
    segment,
    count(*) AS players,
    count(DISTINCT group_id) AS groups,
    round(count(*)::numeric / count(DISTINCT group_id), 1) AS mean_group,
    percentile_cont(0.5) WITHIN GROUP (ORDER BY points) AS median_points,
    percentile_cont(0.5) WITHIN GROUP (ORDER BY points) FILTER (WHERE rank = 1) AS median_winner,
    count(*) FILTER (WHERE outcome = 'promoted') AS promoted,
    count(*) FILTER (WHERE outcome = 'demoted') AS demoted
FROM weekboard.standings
WHERE board = :'board' AND period = :'period'
GROUP BY segment
ORDER BY count(*) DESC, segment ASC;
