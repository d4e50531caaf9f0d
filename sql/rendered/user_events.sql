-- console/user_events(board_id, kept_from, carries_over, kinds, season_start, season_end, label, starts_at, ends_at, period_id, total_groups, carry_over, first_version, period_start, feeds_next, is_divided, top_level, segment_by, idleness, day_starts, closed_version, results_version, user_id, offset, limit)
SELECT event_id, kind, amount, occurred_at, voided_at IS NOT NULL AS is_voided, copied_version IS NOT NULL AS is_copy,
       CASE WHEN (occurred_at < $5 OR occurred_at >= $6) THEN 'date'
            WHEN kind <> ALL ($4) THEN 'kind'
            WHEN (TRUE) IS NOT TRUE THEN 'filter'
            WHEN rules_version < $13 THEN 'early'
            WHEN rules_version >= $21 OR ($22 <= 1 AND $1 = ANY (late_on)) THEN 'late'
            WHEN copied_version >= $21 THEN 'merge'
       END AS obstacle,
       EXISTS (SELECT FROM (
SELECT * FROM weekboard.events
WHERE occurred_at >= coalesce($8, '-infinity') AND occurred_at < coalesce($9, 'infinity') AND ($4 IS NULL OR kind = ANY ($4)) AND TRUE AND occurred_at >= coalesce($5, '-infinity') AND occurred_at < coalesce($6, 'infinity')
  AND rules_version >= $13 AND rules_version < $21
  AND (voided_version IS NULL OR voided_version >= $21)
  AND (copied_version IS NULL OR copied_version < $21)
  AND ($22 > 1 OR late_on IS NULL OR $1 <> ALL (late_on))
) c
               WHERE c.user_id = $23 AND c.event_id = page.event_id AND c.kind = page.kind) AS counts
FROM (
    SELECT * FROM weekboard.events WHERE user_id = $23 AND occurred_at >= coalesce($8, '-infinity') AND occurred_at < coalesce($9, 'infinity')
    ORDER BY occurred_at DESC, event_id DESC, kind ASC LIMIT $25 OFFSET $24
) page
ORDER BY occurred_at DESC, event_id DESC, kind ASC
