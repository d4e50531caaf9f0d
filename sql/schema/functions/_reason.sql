-- Why a user is due their league, from the columns of _due_leagues. `placed` is the placement that counts, if any.
CREATE OR REPLACE FUNCTION weekboard._reason(step integer, has_idled boolean, earned integer, placed smallint,
                                             is_by_hand boolean)
RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN is_by_hand THEN 'placed'
            WHEN placed > earned THEN 'merged'
            WHEN has_idled THEN 'idle'
            ELSE coalesce((ARRAY['demoted', 'stayed', 'promoted'])[step + 2], 'new') END;

COMMENT ON FUNCTION weekboard._reason IS 'Private to Weekboard.';
