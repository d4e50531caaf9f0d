-- The amount that the ledger holds for each key, in the order asked.
SELECT (SELECT amount FROM weekboard.events e
        WHERE (e.user_id, e.event_id, e.kind) = (asked.user_id, asked.event_id, asked.kind))
FROM unnest(:user_ids, :event_ids, :event_kinds) WITH ORDINALITY AS asked (user_id, event_id, kind, place)
ORDER BY place
