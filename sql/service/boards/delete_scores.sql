DELETE FROM weekboard.scores WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM weekboard.scores WHERE period_id = :period_id AND {{whole_period}}
    ORDER BY group_id LIMIT :limit))
