CREATE OR REPLACE FUNCTION weekboard._event_hash(user_id text, event_id text, kind text) RETURNS bytea
LANGUAGE sql STABLE
RETURN sha256(convert_to(user_id || chr(9) || event_id || chr(9) || kind, 'UTF8'));

COMMENT ON FUNCTION weekboard._event_hash IS 'Private to Weekboard.';
