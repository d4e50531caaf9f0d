UPDATE weekboard.webhook_messages
SET attempts = attempts + 1, last_attempt_at = :now, next_attempt_at = :claimed_until,
    retry_until = coalesce(retry_until, :retry_until)
WHERE id = ANY (ARRAY(SELECT id FROM weekboard.webhook_messages WHERE next_attempt_at <= :now
                      ORDER BY next_attempt_at LIMIT :limit FOR UPDATE SKIP LOCKED))
RETURNING id, payload::text, attempts, retry_until
