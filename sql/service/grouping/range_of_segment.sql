-- The one group of a segment, if it has opened. No row means that the period is past this revision.
SELECT first_group, g.total_groups, 0::smallint AS league, segment
FROM weekboard.board_periods
LEFT JOIN weekboard.group_ranges g ON period_id = :period_id AND coalesce(segment, '') = :segment
WHERE id = :period_id AND revision = :revision
