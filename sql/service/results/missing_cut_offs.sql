-- The board's last final period, if it has leagues and lacks cut-offs: the groups from `first_group` to `last_group`.
SELECT id, revision, first_group, last_group
FROM (
    SELECT id, revision FROM weekboard.board_periods WHERE board_id = :board_id AND label <= :final_through
    ORDER BY label DESC LIMIT 1
) p, LATERAL (
    SELECT coalesce(max(group_id) + 1, 0) AS first_group FROM weekboard.cut_offs c
    WHERE period_id = p.id AND c.revision = p.revision
) stored, LATERAL (
    SELECT g.first_group + total_groups - 1 AS last_group FROM weekboard.group_ranges g WHERE period_id = p.id
    ORDER BY g.first_group DESC LIMIT 1
) opened
WHERE first_group <= last_group
  AND EXISTS (SELECT FROM weekboard.period_divisions WHERE period_id = p.id AND leagues IS NOT NULL)
  AND EXISTS (SELECT FROM weekboard.period_results WHERE period_id = p.id)
  AND NOT EXISTS (SELECT FROM weekboard.unmended_periods WHERE period_id = p.id)
