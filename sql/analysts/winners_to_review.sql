-- The top threes' players who have over three times both the usual winner of their league and their own best of the
-- four periods before. A newcomer has no past to vouch for them. For boards on which more points are better.
-- psql -v board=weekly -v period=2026-W52 -f winners_to_review.sql
WITH winners AS (
    SELECT user_id, league, group_id, rank, points FROM weekboard.standings
    WHERE board = :'board' AND period = :'period' AND rank <= 3 AND points > 0
),

-- The median, which a few cheats do not move.
usual AS (
    SELECT league, percentile_disc(0.5) WITHIN GROUP (ORDER BY points) AS points
    FROM winners
    GROUP BY league
),

suspects AS MATERIALIZED (
    SELECT winners.*, usual.points AS usual_winner
    FROM winners
    INNER JOIN usual ON winners.league IS NOT DISTINCT FROM usual.league
    WHERE winners.points > 3 * usual.points
),

earlier AS (
    SELECT period FROM weekboard.periods
    WHERE board = :'board' AND period < :'period'
    ORDER BY period DESC
    LIMIT 4
),

pasts AS (
    SELECT suspects.user_id, max(past.points) AS own_best
    FROM suspects
    CROSS JOIN earlier
    CROSS JOIN LATERAL weekboard.ranking_of(:'board', earlier.period, suspects.user_id) AS past
    WHERE past.user_id = suspects.user_id
    GROUP BY suspects.user_id
)

SELECT suspects.*, pasts.own_best
FROM suspects
LEFT JOIN pasts ON suspects.user_id = pasts.user_id
WHERE suspects.points > 3 * coalesce(pasts.own_best, 0)
ORDER BY suspects.points / suspects.usual_winner DESC, suspects.user_id ASC;
