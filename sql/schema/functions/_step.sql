-- 1 up, -1 down or 0, as Zones in src/rules/league.rs; null without a league. `sign` is that of _sign.
CREATE OR REPLACE FUNCTION weekboard._step(league jsonb, group_size integer, players bigint, rank bigint,
                                           points double precision, sign double precision)
RETURNS integer LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN league IS NULL THEN NULL
            WHEN points < (league -> 'stay_min')::double precision THEN -1
            WHEN rank <= ((league -> 'promote')::bigint * players + group_size - 1) / group_size
                 AND (points > 0 OR sign > 0)
                 AND (points < (league -> 'promote_min')::double precision) IS NOT TRUE THEN 1
            WHEN rank > players - (league -> 'demote')::bigint * players / group_size THEN -1
            ELSE 0 END;

COMMENT ON FUNCTION weekboard._step(jsonb, integer, bigint, bigint, double precision, double precision)
IS 'Private to Weekboard.';
