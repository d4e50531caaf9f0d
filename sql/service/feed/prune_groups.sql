DELETE FROM weekboard.compared_groups WHERE ctid = ANY (ARRAY(
    SELECT unneeded.ctid FROM weekboard.feeds f, LATERAL ({{oldest_needed}}) needed, LATERAL (
        SELECT ctid FROM weekboard.compared_groups g
        WHERE g.board_id = f.board_id AND (g.label, g.generation) < (needed.label, needed.generation)
        ORDER BY g.label, g.generation LIMIT :limit
    ) unneeded
    WHERE f.board_id = :board_id))
