-- The group that a user is in, or would be in with their first event where that can be known.
CREATE OR REPLACE FUNCTION weekboard._group_in(board text, period text, user_id text) RETURNS integer
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN d.period_id IS NULL THEN weekboard.group_of($3, p.label, p.total_groups)
                ELSE (SELECT first_group + weekboard.group_of($3, p.label, total_groups)
                      FROM weekboard._seats_of(p.id, ARRAY[$3])) END
    FROM weekboard._boards b
    JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label = $2 COLLATE "C"
    LEFT JOIN weekboard.period_divisions d ON d.period_id = p.id
    WHERE b.name = $1 COLLATE "C"
$$;

COMMENT ON FUNCTION weekboard._group_in IS 'Private to Weekboard.';
