-- Only where ties go to the earliest: when the user reached their points, in microseconds since 1970.
ALTER TABLE weekboard.scores ADD COLUMN reached_at bigint,
    -- Written only by a batch that has to return them, because RETURNING OLD needs PostgreSQL 18.
    ADD COLUMN previous_points double precision,
    ADD COLUMN previous_reached_at bigint;

-- Where ties go to the earliest, ids decide last. sort_id stands in for the erased one: it is the id of the
-- nearest user ahead with the same points and time, if any, and then a character that no id has.
ALTER TABLE weekboard.vacated_places ADD COLUMN reached_at bigint, ADD COLUMN sort_id text COLLATE "C";

-- The kinds and the conditions of a period, as {"kinds", "where"}. A period without a row has its board's.
CREATE TABLE weekboard.period_filters (
    period_id integer PRIMARY KEY REFERENCES weekboard.board_periods ON DELETE CASCADE,
    board_id integer NOT NULL,
    filter jsonb NOT NULL
);

CREATE INDEX period_filters_by_board ON weekboard.period_filters (board_id);

-- A ranking is in the order of (points * _sign, _tiebreak), and places that are equal in both share a rank.
-- Order in src/rules/order.rs says the same.
CREATE FUNCTION weekboard._sign(settings jsonb) RETURNS double precision
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN settings ->> 'order' = 'asc' THEN 1 ELSE -1 END;

CREATE FUNCTION weekboard._tiebreak(reached_at bigint, user_id text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN coalesce(lpad(to_hex(reached_at), 16, '0') || user_id, '');

COMMENT ON FUNCTION weekboard._sign IS 'Private to Weekboard.';
COMMENT ON FUNCTION weekboard._tiebreak IS 'Private to Weekboard.';
