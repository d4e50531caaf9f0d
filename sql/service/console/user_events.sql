-- A user's events within a period's bounds, newest first, whether or not they count there.
SELECT event_id, kind, amount, occurred_at, voided_at IS NOT NULL AS is_voided,
       (:board_id = ANY (late_on)) IS TRUE AS is_late,
       EXISTS (SELECT FROM ({{counted_events}}) c
               WHERE c.user_id = :user_id AND c.event_id = page.event_id AND c.kind = page.kind) AS counts
FROM (
    SELECT * FROM weekboard.events WHERE user_id = :user_id AND {{in_period}}
    ORDER BY occurred_at DESC, event_id DESC, kind ASC LIMIT :limit OFFSET :offset
) page
ORDER BY occurred_at DESC, event_id DESC, kind ASC
