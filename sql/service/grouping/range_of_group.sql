-- The last range that starts at or before a group. No row means that the period is past this revision.
SELECT first_group, g.total_groups, coalesce(league, 0::smallint) AS league, segment
FROM weekboard.board_periods
LEFT JOIN LATERAL (
    SELECT * FROM weekboard.group_ranges WHERE period_id = :period_id AND first_group <= :group_id
    ORDER BY first_group DESC LIMIT 1
) g ON true
WHERE id = :period_id AND revision = :revision
