CREATE OR REPLACE FUNCTION weekboard._tiebreak(reached_at bigint, user_id text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN coalesce(lpad(to_hex(reached_at), 16, '0') || user_id, '');

COMMENT ON FUNCTION weekboard._tiebreak IS 'Private to Weekboard.';
