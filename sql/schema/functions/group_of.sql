-- One self-contained body: pg_restore runs it, with an empty search_path, to fill group_id.
CREATE OR REPLACE FUNCTION weekboard.group_of(user_id text, label text, n integer) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (('x' || left(md5(user_id || ':' || label), 13))::bit(52)::bigint % n)::integer;

COMMENT ON FUNCTION weekboard.group_of IS
    'The group of a user among n groups, in the period with this label.';
