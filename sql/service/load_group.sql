-- One group's rows, unordered: the service sorts them. $3 is a limit, or null for none.
-- Sub-selects hide the values from the planner, so that it caches one plan for every group.
-- A row of nulls says that the period is past revision $4, so that $2 may be another group now.
SELECT NULL AS user_id, NULL AS points, NULL AS profile, NULL AS hidden
FROM weekboard.board_periods WHERE id = (SELECT $1::integer) AND revision <> (SELECT $4::integer)
UNION ALL
SELECT s.user_id, s.points, u.profile::text, u.hidden
FROM weekboard.scores s
LEFT JOIN weekboard.users u USING (user_id)
WHERE s.period_id = (SELECT $1::integer) AND s.group_id = (SELECT $2::integer)
LIMIT (SELECT $3::bigint)
