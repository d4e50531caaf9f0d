CREATE OR REPLACE FUNCTION weekboard.ranking_of(board text, period text, user_id text)
RETURNS SETOF weekboard.standings LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT s.* FROM weekboard.standings s
    WHERE s.board = $1 COLLATE "C" AND s.period = $2 COLLATE "C"
      AND s.group_id = (SELECT weekboard._group_in($1, $2, $3))
    ORDER BY s.rank, s.user_id
$$;

COMMENT ON FUNCTION weekboard.ranking_of IS 'The standings of a user''s group, whether or not the user has scored.';
