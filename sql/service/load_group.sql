-- One group's rows, unordered: the service sorts them.
-- Sub-selects hide the values from the planner, so that it caches one plan for every group.
-- A row of nulls says that the period is past this revision, so that the id may be another group's now.
SELECT NULL AS user_id, NULL AS points, NULL AS profile, NULL AS hidden
FROM weekboard.board_periods WHERE id = (SELECT :period_id) AND revision <> (SELECT :revision)
UNION ALL
SELECT s.user_id, s.points, u.profile::text, u.hidden
FROM weekboard.scores s
LEFT JOIN weekboard.users u USING (user_id)
WHERE s.period_id = (SELECT :period_id) AND s.group_id = (SELECT :group_id)
LIMIT (SELECT :limit)
