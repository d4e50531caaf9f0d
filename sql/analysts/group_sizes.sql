-- How many groups have each number of players, empty groups included.
-- psql -v board=weekly -v period=2026-W52 -f group_sizes.sql
WITH sizes AS (
    SELECT players, count(*) AS groups
    FROM weekboard.group_stats
    WHERE board = :'board' AND period = :'period'
    GROUP BY players
),

-- Nothing is stored of an empty group, so those are what is left over.
histogram AS (
    SELECT players, groups FROM sizes
    UNION ALL
    SELECT 0 AS players, total_groups - (SELECT coalesce(sum(sizes.groups), 0) FROM sizes) AS groups
    FROM weekboard.periods
    WHERE board = :'board' AND period = :'period'
)

SELECT players, groups, repeat('#', ceil(40 * groups / max(groups) OVER ())::integer) AS bar
FROM histogram
WHERE groups > 0
ORDER BY players;
