-- The totals that imports gave some users. An id is a prefix, a hash and a number.
SELECT event_id, user_id, kind, amount, occurred_at, received_at, metadata, voided_at
FROM weekboard.events
WHERE user_id = ANY (:user_ids) AND event_id >= :first_prefix AND event_id < :last_prefix || '~'
  AND regexp_replace(event_id, '[^:]*:[^:]*$', '') = ANY (:prefixes)
