SELECT event_id, user_id, kind, amount, occurred_at, received_at, metadata, voided_at
FROM weekboard.events WHERE user_id = :user_id
  AND (:occurred_at IS NULL OR (occurred_at, event_id, kind) < (:occurred_at, :event_id, :kind))
ORDER BY occurred_at DESC, event_id DESC, kind DESC LIMIT :limit
