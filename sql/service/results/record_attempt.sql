UPDATE weekboard.webhook_messages
SET last_status = :status, last_error = :error, next_attempt_at = :next_attempt_at
WHERE id = :webhook_id AND attempts = :attempts
