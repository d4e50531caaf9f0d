-- events/first_unscored(board_id, kept_from, carries_over, kinds, season_start, season_end, first_version, closed_version, results_version, starts_at, ends_at)
SELECT occurred_at, user_id FROM (
SELECT * FROM weekboard.events
WHERE occurred_at >= coalesce($10, '-infinity') AND occurred_at < coalesce($11, 'infinity') AND ($4 IS NULL OR kind = ANY ($4)) AND TRUE AND occurred_at >= coalesce($5, '-infinity') AND occurred_at < coalesce($6, 'infinity')
  AND rules_version >= $7 AND rules_version < $8
  AND (voided_version IS NULL OR voided_version >= $8)
  AND (copied_version IS NULL OR copied_version < $8)
  AND ($9 > 1 OR late_on IS NULL OR $1 <> ALL (late_on))
) events ORDER BY occurred_at LIMIT 1
