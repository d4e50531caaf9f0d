-- No statement here reads or rewrites the scores or the ledger.

-- Where the outcomes change in each group of a board's last final period. They follow from its scores at that revision,
-- and count under no other. A cut-off is {points * sign, reached_at}, so the better of two is the lower.
CREATE TABLE weekboard.cut_offs (
    period_id integer NOT NULL REFERENCES weekboard.board_periods ON UPDATE CASCADE ON DELETE CASCADE,
    revision integer NOT NULL,
    group_id integer NOT NULL,
    -- Null for an empty group.
    sign double precision,
    last_promoted double precision[],
    first_demoted double precision[],
    PRIMARY KEY (period_id, revision, group_id)
);

-- These are installed again with other arguments or results.
DROP FUNCTION IF EXISTS weekboard._last_seat, weekboard._seat_of;
