-- Up to :limit ranked rows of each of some groups, beside its last comparison. An empty one that has none is left out.
-- Sub-selects hide the values from the planner, so that it caches one plan.
SELECT wanted.group_id, coalesce(user_ids, '{}') AS user_ids, coalesce(ranks, '{}') AS ranks,
       coalesce(steps, '{}') AS steps, ranked.*,
       (SELECT league FROM weekboard.group_ranges
        WHERE wanted.is_divided AND period_id = wanted.period_id AND first_group <= wanted.group_id
        ORDER BY first_group DESC LIMIT 1) AS level
FROM (
    SELECT * FROM (SELECT :period_id AS period_id, :revision AS revision) keys, LATERAL ({{period_of_group}}) period,
                  unnest((SELECT :group_ids)) AS group_id
    -- Has the period looked up ahead, so that one branch of group_rows.sql is skipped whole.
    OFFSET 0
) wanted
CROSS JOIN LATERAL (
    SELECT coalesce(array_agg(user_id), '{}') AS players, coalesce(array_agg(points), '{}') AS points,
           coalesce(array_agg(coalesce(reached_at, 0)), '{}') AS reached_ats
    FROM (SELECT * FROM ({{group_rows}}) all_rows WHERE visibility = 'ranked' LIMIT (SELECT :limit)) some_rows
) ranked
LEFT JOIN LATERAL (
    SELECT user_ids, ranks, steps FROM weekboard.compared_groups
    WHERE board_id = :board_id AND label = :label AND generation = :generation AND group_id = wanted.group_id
    -- Keeps this a lookup by key.
    OFFSET 0
) last_comparison ON true
WHERE players <> '{}' OR ranks IS NOT NULL
