-- A ranking is in the order of (points * _sign, _tiebreak), and places that are equal in both share a rank.
-- Order in src/rules/order.rs says the same.
CREATE OR REPLACE FUNCTION weekboard._sign(settings jsonb) RETURNS double precision
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN settings ->> 'order' = 'asc' THEN 1 ELSE -1 END;

COMMENT ON FUNCTION weekboard._sign IS 'Private to Weekboard.';
