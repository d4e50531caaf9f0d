-- 1 up, -1 down or 0, as Zones in src/rules/league.rs; null without a league.
CREATE OR REPLACE FUNCTION weekboard._step(league jsonb, group_size integer, players bigint, rank bigint,
                                           may_rise boolean)
RETURNS integer LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN league IS NULL THEN NULL
            WHEN rank <= ((league -> 'promote')::bigint * players + group_size - 1) / group_size AND may_rise THEN 1
            WHEN rank > players - (league -> 'demote')::bigint * players / group_size THEN -1
            ELSE 0 END;

COMMENT ON FUNCTION weekboard._step IS 'Private to Weekboard.';
