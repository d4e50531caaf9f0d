-- The ids of periods that have scores and no row, each with one of those scores.
WITH RECURSIVE
-- Skips through the index, from one period to the next.
scored (period_id) AS (
    SELECT min(period_id) FROM weekboard.scores WHERE {{whole_period}}
    UNION ALL
    SELECT (SELECT min(s.period_id) FROM weekboard.scores s WHERE s.period_id > scored.period_id AND {{whole_period}})
    FROM scored WHERE period_id IS NOT NULL
)
SELECT period_id, label, user_id
FROM scored, LATERAL (
    SELECT label, user_id FROM weekboard.scores s WHERE s.period_id = scored.period_id AND {{whole_period}}
    ORDER BY group_id LIMIT 1
) example
WHERE NOT EXISTS (SELECT FROM weekboard.board_periods WHERE id = period_id)
