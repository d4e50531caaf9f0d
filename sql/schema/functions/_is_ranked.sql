-- A score is left out of its ranking if its user was hidden when the period closed, or if it is a seat whose events
-- have all been voided. The points are compared first, so that few tallies are unpacked.
CREATE OR REPLACE FUNCTION weekboard._is_ranked(excluded boolean, points double precision, tally jsonb) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN NOT excluded AND (points <> 0 OR tally <> '{}');

COMMENT ON FUNCTION weekboard._is_ranked IS 'Private to Weekboard.';
GRANT EXECUTE ON FUNCTION weekboard._is_ranked TO PUBLIC;
