WITH
due AS MATERIALIZED (
    SELECT id, (expires_at <= :now) IS TRUE AS has_expired FROM weekboard.webhook_messages
    WHERE next_attempt_at <= :now ORDER BY next_attempt_at LIMIT :limit FOR UPDATE SKIP LOCKED
),
given_up AS (
    UPDATE weekboard.webhook_messages
    SET next_attempt_at = NULL, last_error = 'the period ended before this reminder could be delivered'
    WHERE id = ANY (ARRAY(SELECT id FROM due WHERE has_expired))
)

UPDATE weekboard.webhook_messages
SET attempts = attempts + 1, last_attempt_at = :now, next_attempt_at = :claimed_until,
    retry_until = coalesce(retry_until, :retry_until)
WHERE id = ANY (ARRAY(SELECT id FROM due WHERE NOT has_expired))
RETURNING id, payload::text, attempts, retry_until, expires_at
