-- The last of a board's periods that is known to have closed, and the first that is known not to have. One after
-- :label, the last that can have closed, is final only for having opened under a wrong mark, unless it has scores.
SELECT max(label) FILTER (WHERE has_closed) AS last_final, min(label) FILTER (WHERE NOT has_closed) AS first_open
FROM (
    SELECT label, rules ->> 'results' IS NOT NULL AND (label <= :label OR (
               SELECT true FROM weekboard.scores s WHERE s.period_id = id AND {{whole_period}}
               ORDER BY group_id LIMIT 1) IS TRUE) AS has_closed
    FROM weekboard.board_periods JOIN weekboard.recorded_rules ON period_id = id
    WHERE board_id = :board_id AND label >= :kept_from
) periods
