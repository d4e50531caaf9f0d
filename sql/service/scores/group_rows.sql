-- The rows of the group `wanted`, unordered: the service sorts them. A gap holds a place and is shown to nobody.
-- One that is not also unranked is an erased user's.
-- A row without points says that the period is past this revision, so that the id may be another group's now.
SELECT '' COLLATE "C" AS user_id, NULL::double precision AS points, NULL AS profile, false AS is_unranked,
       false AS is_gap, NULL::bigint AS reached_at
FROM weekboard.board_periods WHERE id = wanted.period_id AND revision <> wanted.revision
UNION ALL
SELECT s.user_id, s.points, u.profile::text, s.excluded OR u.hidden IS TRUE,
       u.hidden IS TRUE AND NOT s.excluded
       AND (SELECT true FROM weekboard.period_results WHERE period_id = wanted.period_id) IS TRUE,
       s.reached_at
FROM (
    -- Each branch has its index, and only one is run.
    SELECT user_id, points, excluded, reached_at FROM weekboard.scores
    WHERE NOT wanted.is_divided AND period_id = wanted.period_id AND group_id = wanted.group_id
    UNION ALL
    SELECT user_id, points, excluded, reached_at FROM weekboard.scores
    WHERE wanted.is_divided AND period_id = wanted.period_id AND first_group IS NOT NULL
      AND first_group + coalesce(group_id, 0) = wanted.group_id
) s
-- By key, however many rows the planner expects, and not at all in an app without profiles.
LEFT JOIN LATERAL (
    SELECT profile, hidden FROM weekboard.users
    WHERE user_id = s.user_id AND (SELECT min(anyone.user_id) IS NOT NULL FROM weekboard.users anyone) OFFSET 0
) u ON true
UNION ALL
SELECT coalesce(sort_id, ''), points, NULL, false, true, reached_at
FROM weekboard.vacated_places WHERE period_id = wanted.period_id AND group_id = wanted.group_id
