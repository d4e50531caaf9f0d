-- In the order in which a reader comes to them. No statement here reads or rewrites the scores or the ledger.
LOCK weekboard.jobs, weekboard.boards, weekboard.board_closings, weekboard.board_periods, weekboard.installation;

ALTER TABLE weekboard.board_closings
    -- Periods up to this label take no more events, whatever an instance's clock says.
    ADD COLUMN late_through text COLLATE "C" NOT NULL DEFAULT '',
    -- When either label last moved on.
    ADD COLUMN advanced_at timestamptz;

-- How late the first close of a period came, on a board with keep_periods. It is dropped that much later.
CREATE TABLE weekboard.close_delays (
    board_id integer NOT NULL REFERENCES weekboard.boards,
    label text COLLATE "C" NOT NULL,
    seconds bigint NOT NULL CONSTRAINT close_came_late CHECK (seconds > 0),
    PRIMARY KEY (board_id, label)
);

CREATE INDEX retried_webhook_messages ON weekboard.webhook_messages (created_at)
    WHERE next_attempt_at IS NOT NULL AND attempts > 0;

-- A copy of each period's row in the view _period_rules, as Weekboard last wrote it. It shows damage, and mends it.
CREATE TABLE weekboard.recorded_rules (
    period_id integer PRIMARY KEY REFERENCES weekboard.board_periods ON UPDATE CASCADE ON DELETE CASCADE,
    rules jsonb NOT NULL
);

-- The same for scores.excluded: who was left out of a final period.
CREATE TABLE weekboard.exclusions (
    user_id text COLLATE "C" NOT NULL,
    period_id integer NOT NULL REFERENCES weekboard.board_periods ON UPDATE CASCADE ON DELETE CASCADE,
    PRIMARY KEY (user_id, period_id)
);
CREATE INDEX exclusions_by_period ON weekboard.exclusions (period_id);

-- Background work fills that in for the periods that are final already.
INSERT INTO weekboard.unmended_periods (period_id) SELECT period_id FROM weekboard.period_results
ON CONFLICT (period_id) DO UPDATE SET next_group = 0;

CREATE TABLE weekboard.previews (
    id text COLLATE "C" PRIMARY KEY,
    board_id integer NOT NULL,
    rebuild jsonb NOT NULL,
    -- {label: digest}, of the standings that it gave each final period.
    digests jsonb NOT NULL,
    made_at timestamptz NOT NULL
);

-- Microseconds by which the test clock is ahead; null in a database that has none.
ALTER TABLE weekboard.installation ADD COLUMN clock_offset bigint
    CONSTRAINT clock_moves_forward CHECK (clock_offset >= 0);
