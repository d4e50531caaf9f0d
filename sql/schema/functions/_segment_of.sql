-- A user's segment by their present attributes.
CREATE OR REPLACE FUNCTION weekboard._segment_of(segment_by text, player text) RETURNS TABLE (segment text)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT (SELECT attributes ->> segment_by FROM weekboard.users
            WHERE segment_by IS NOT NULL AND user_id = player COLLATE "C") COLLATE "C"
    -- Has it looked up once, however often the caller reads it.
    LIMIT ALL OFFSET 0
$$;

COMMENT ON FUNCTION weekboard._segment_of IS 'Private to Weekboard.';
