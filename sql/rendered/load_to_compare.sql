-- feed/load_to_compare(board_id, label, generation, notify_every, period_id, revision, group_ids, limit)
SELECT wanted.group_id, coalesce(user_ids, '{}') AS user_ids, coalesce(ranks, '{}') AS ranks,
       coalesce(steps, '{}') AS steps, ranked.*,
       (SELECT league FROM weekboard.group_ranges
        WHERE wanted.is_divided AND period_id = wanted.period_id AND first_group <= wanted.group_id
        ORDER BY first_group DESC LIMIT 1) AS level
FROM (
    SELECT * FROM (SELECT $5 AS period_id, $6 AS revision) keys, LATERAL (
SELECT board_id, ends_at,
       EXISTS (SELECT FROM weekboard.period_divisions d WHERE d.period_id = keys.period_id) AS is_divided,
       (SELECT min(user_id) IS NOT NULL FROM weekboard.opt_outs o WHERE o.board_id = p.board_id) AS has_opt_outs
FROM (SELECT keys.period_id) asked LEFT JOIN weekboard.board_periods p ON p.id = asked.period_id
) period,
                  unnest((SELECT $7)) AS group_id
    OFFSET 0
) wanted
CROSS JOIN LATERAL (
    SELECT coalesce(array_agg(user_id), '{}') AS players, coalesce(array_agg(points), '{}') AS points,
           coalesce(array_agg(coalesce(reached_at, 0)), '{}') AS reached_ats
    FROM (SELECT * FROM (
SELECT s.user_id, s.points, u.profile::text, s.reached_at, s.reason,
       CASE WHEN is_ranked AND (NOT wanted.has_opt_outs OR (
                     SELECT true FROM weekboard.opt_outs o
                     WHERE o.board_id = wanted.board_id AND o.user_id = s.user_id
                       AND weekboard._is_out(out_at, back_at, wanted.ends_at)) IS NULL)
                THEN CASE WHEN u.hidden IS NOT TRUE THEN 'ranked'
                          WHEN (SELECT true FROM weekboard.period_results WHERE period_id = wanted.period_id)
                              THEN 'hidden_after_close'
                          ELSE 'unranked' END
            WHEN s.league > 0 AND weekboard._unranked_step(wanted.period_id, s.user_id) < 0 THEN 'unranked_and_demoted'
            ELSE 'unranked' END AS visibility
FROM (
    SELECT user_id, points, reached_at, league, reason, NOT excluded AS is_ranked FROM weekboard.scores
    WHERE NOT wanted.is_divided AND period_id = wanted.period_id AND group_id = wanted.group_id
    UNION ALL
    SELECT user_id, points, reached_at, league, reason, weekboard._is_ranked(excluded, points, tally)
    FROM weekboard.scores
    WHERE wanted.is_divided AND period_id = wanted.period_id AND first_group IS NOT NULL
      AND weekboard._seat_group(first_group, group_id) = wanted.group_id
) s
LEFT JOIN LATERAL (
    SELECT profile, hidden FROM weekboard.users
    WHERE user_id = s.user_id AND (SELECT min(anyone.user_id) IS NOT NULL FROM weekboard.users anyone) OFFSET 0
) u ON true
UNION ALL
SELECT coalesce(sort_id, ''), points, NULL, reached_at, NULL, 'erased_after_close'
FROM weekboard.vacated_places WHERE period_id = wanted.period_id AND group_id = wanted.group_id
UNION ALL
SELECT '', 0, NULL, NULL, NULL, 'revised'
WHERE (SELECT revision FROM weekboard.board_periods WHERE id = wanted.period_id) IS DISTINCT FROM wanted.revision
) all_rows WHERE visibility = 'ranked' LIMIT (SELECT $8)) some_rows
) ranked
LEFT JOIN LATERAL (
    SELECT user_ids, ranks, steps FROM weekboard.compared_groups
    WHERE board_id = $1 AND label = $2 AND generation = $3 AND group_id = wanted.group_id
    OFFSET 0
) last_comparison ON true
WHERE players <> '{}' OR ranks IS NOT NULL
