-- For each of some users, a board's past periods in which they have a score, and if they are divided, a seat.
-- One more than :limit tells whether another page follows, and is not ranked.
-- Sub-selects hide the values from the planner, so that it caches one plan.
WITH
-- The pages are cut first, so that only their groups are counted.
pages AS MATERIALIZED (
    SELECT turn, page.*, row_number() OVER (PARTITION BY turn ORDER BY label DESC) <= :limit AS is_shown,
           row_number() OVER (PARTITION BY period_id) = 1 AS is_first_of_period,
           (SELECT true FROM weekboard._opted_out o WHERE o.period_id = page.period_id AND o.user_id = page.user_id)
               IS TRUE AS is_out,
           (SELECT true FROM weekboard.period_results r WHERE r.period_id = page.period_id) IS TRUE AS is_final
    FROM unnest((SELECT :user_ids)) WITH ORDINALITY AS asked (user_id, turn), LATERAL (
        SELECT s.user_id, p.label, p.starts_at, p.ends_at, s.period_id, s.total_groups,
               coalesce(s.first_group, 0) AS first_group, coalesce({{seat_group}}, group_id) AS group_id,
               s.league AS level, s.points, s.reached_at, s.excluded, s.segment, s.reason
        FROM weekboard.scores s
        JOIN weekboard.board_periods p ON p.id = s.period_id
        WHERE p.board_id = (SELECT :board_id) AND s.user_id = asked.user_id
          AND p.label >= (SELECT :kept_from) AND p.label < (SELECT :before_label)
          AND (s.tally <> '{}' OR s.carried_points <> 0)
          AND (s.first_group IS NOT NULL
               OR (SELECT true FROM weekboard.period_divisions WHERE period_id = p.id) IS NULL)
        ORDER BY p.label DESC
        LIMIT (SELECT :limit + 1)
    ) page
)
SELECT page.*, players, coalesce(all_points, '{}') AS all_points, hidden IS TRUE AS is_hidden, profile,
       CASE WHEN NOT excluded AND NOT is_out AND (is_final OR hidden IS NOT TRUE) THEN ahead + 1 END AS rank,
       (is_out AND weekboard._unranked_step(period_id, user_id) < 0) IS TRUE AS left_demoted,
       -- Sent once, since it takes as long as the rest of a row.
       CASE WHEN is_first_of_period
            THEN (SELECT to_jsonb(d) FROM weekboard.period_divisions d WHERE d.period_id = page.period_id)
       END AS division
FROM pages page
-- OFFSET 0 keeps this a lookup by key.
LEFT JOIN LATERAL (SELECT hidden, profile FROM weekboard.users WHERE user_id = page.user_id OFFSET 0) u ON true
CROSS JOIN LATERAL (
    SELECT count(*) AS players, array_agg(points) FILTER (WHERE page.level IS NOT NULL) AS all_points,
           count(*) FILTER (WHERE (sort_points, tiebreak)
                                  < (page.points * sign, weekboard._tiebreak(page.reached_at, page.user_id))) AS ahead
    FROM weekboard._places rival
    WHERE page.is_shown AND rival.period_id = page.period_id AND rival.group_id = page.group_id
) rivals
ORDER BY turn, label DESC
