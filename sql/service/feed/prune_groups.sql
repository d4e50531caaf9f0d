WITH unneeded AS (
    SELECT old.ctid AS address FROM weekboard.feeds f, LATERAL ({{oldest_needed}}) needed, LATERAL (
        SELECT ctid FROM weekboard.compared_groups g
        WHERE g.board_id = f.board_id AND (g.label, g.generation) < (needed.label, needed.generation)
        ORDER BY g.label, g.generation LIMIT :limit
    ) old
    WHERE f.board_id = :board_id
)

DELETE FROM weekboard.compared_groups WHERE ctid = ANY (ARRAY(SELECT address FROM unneeded))
