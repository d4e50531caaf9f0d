SELECT min(label) FROM (
    SELECT (payload #>> '{data,period,label}') COLLATE "C" AS label FROM weekboard.webhook_messages
    WHERE next_attempt_at IS NOT NULL AND attempts > 0 AND payload #>> '{data,board}' = :board
) retried
WHERE label >= :kept_from
