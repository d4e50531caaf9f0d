-- In the order in which a reader comes to them. No statement here reads or rewrites the scores or the ledger.
LOCK weekboard.jobs, weekboard.boards, weekboard.board_closings, weekboard.board_periods, weekboard.installation;

ALTER TABLE weekboard.board_closings
    -- Periods up to this label take no more events, whatever an instance's clock says.
    ADD COLUMN late_through text COLLATE "C" NOT NULL DEFAULT '',
    -- When final_through last moved.
    ADD COLUMN closed_at timestamptz;

-- How late the first close of a period came, on a board with keep_periods. It is dropped that much later.
CREATE TABLE weekboard.close_delays (
    board_id integer NOT NULL REFERENCES weekboard.boards,
    label text COLLATE "C" NOT NULL,
    seconds bigint NOT NULL CONSTRAINT close_came_late CHECK (seconds > 0),
    PRIMARY KEY (board_id, label)
);

CREATE INDEX retried_webhook_messages ON weekboard.webhook_messages (created_at)
    WHERE next_attempt_at IS NOT NULL AND attempts > 0;
