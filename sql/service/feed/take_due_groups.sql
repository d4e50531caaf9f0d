DELETE FROM weekboard.changed_groups WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM weekboard.changed_groups WHERE board_id = :board_id AND isfinite(due_at) AND due_at <= :now
    ORDER BY changed_at, group_id LIMIT :limit))
RETURNING group_id, changed_at
