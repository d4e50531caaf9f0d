SELECT event_id, user_id, kind, amount, occurred_at, received_at, metadata, voided_at
FROM weekboard.events WHERE user_id = ANY (:user_ids)
  AND (occurred_at + interval '0' = :occurred_at OR starts_with(event_id, :id_prefix))
