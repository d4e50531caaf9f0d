-- The group that a user is in, or would be in with their first event where that can be known.
CREATE OR REPLACE FUNCTION weekboard._group_in(board text, period text, user_id text) RETURNS integer
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN d.period_id IS NULL THEN weekboard.group_of($3, p.label, p.total_groups) ELSE coalesce(
        (SELECT s.first_group + s.group_id FROM weekboard.scores s
         WHERE s.user_id = $3 COLLATE "C" AND s.period_id = p.id),
        (SELECT g.first_group + weekboard.group_of($3, p.label, g.total_groups)
         FROM weekboard._next_leagues(b.id, p.label, ARRAY[$3]) n
         JOIN weekboard.group_ranges g
           ON g.period_id = p.id AND g.league = least(n.league, jsonb_array_length(d.leagues) - 1)
         WHERE d.groups_per_wave IS NULL)) END
    FROM weekboard._boards b
    JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label = $2 COLLATE "C"
    LEFT JOIN weekboard.period_divisions d ON d.period_id = p.id
    WHERE b.name = $1 COLLATE "C"
$$;

COMMENT ON FUNCTION weekboard._group_in IS 'Private to Weekboard.';
