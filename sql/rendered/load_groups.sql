-- scores/load_groups(period_ids, revisions, group_ids, limit)
SELECT number, (SELECT pg_current_snapshot()::text) AS snapshot, members.*
FROM (
    SELECT * FROM unnest((SELECT $1), $2, $3) WITH ORDINALITY
         AS keys (period_id, revision, group_id, number), LATERAL (
SELECT board_id, ends_at,
       EXISTS (SELECT FROM weekboard.period_divisions d WHERE d.period_id = keys.period_id) AS is_divided,
       (SELECT min(user_id) IS NOT NULL FROM weekboard.opt_outs o WHERE o.board_id = p.board_id) AS has_opt_outs
FROM (SELECT keys.period_id) asked LEFT JOIN weekboard.board_periods p ON p.id = asked.period_id
) period
    OFFSET 0
) wanted, LATERAL (
    SELECT coalesce(array_agg(user_id), '{}') AS user_ids, coalesce(array_agg(points), '{}') AS points,
           coalesce(array_agg(profile), '{}') AS profiles, coalesce(array_agg(reached_at), '{}') AS reached_ats,
           coalesce(array_agg(visibility), '{}') AS visibilities,
           array_agg(reason) FILTER (WHERE wanted.is_divided) AS reasons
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
) all_rows LIMIT (SELECT $4)) some_rows
) members
