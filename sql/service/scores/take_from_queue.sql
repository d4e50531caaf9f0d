DELETE FROM weekboard.carry_queue WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM weekboard.carry_queue WHERE period_id = :period_id LIMIT :limit))
RETURNING user_id
