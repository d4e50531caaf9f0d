-- A user's events within a period's bounds, newest first, with what keeps each from counting there but for a void.
SELECT event_id, kind, amount, occurred_at, voided_at IS NOT NULL AS is_voided, copied_version IS NOT NULL AS is_copy,
       CASE WHEN (occurred_at < :season_start OR occurred_at >= :season_end) THEN 'date'
            WHEN kind <> ALL (:kinds) THEN 'kind'
            WHEN ({{conditions}}) IS NOT TRUE THEN 'filter'
            WHEN rules_version < :first_version THEN 'early'
            WHEN rules_version >= :closed_version OR (:results_version <= 1 AND :board_id = ANY (late_on)) THEN 'late'
            WHEN copied_version >= :closed_version THEN 'merge'
       END AS obstacle,
       EXISTS (SELECT FROM ({{counted_events}}) c
               WHERE c.user_id = :user_id AND c.event_id = page.event_id AND c.kind = page.kind) AS counts
FROM (
    SELECT * FROM weekboard.events WHERE user_id = :user_id AND {{in_period}}
    ORDER BY occurred_at DESC, event_id DESC, kind ASC LIMIT :limit OFFSET :offset
) page
ORDER BY occurred_at DESC, event_id DESC, kind ASC
