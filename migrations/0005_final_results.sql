-- The boards for which an event came too late.
ALTER TABLE weekboard.events ADD COLUMN late_on integer[],
    -- A void applies to the periods that close under a later rules_version.
    ADD COLUMN voided_version integer,
    ADD COLUMN voided_at timestamptz;

-- Hidden when its period closed, and so out of that ranking for good.
ALTER TABLE weekboard.scores ADD COLUMN excluded boolean NOT NULL DEFAULT false;

-- Only for boards that have ever had close_after.
CREATE TABLE weekboard.board_closings (
    board_id integer PRIMARY KEY REFERENCES weekboard.boards,
    -- Each value that it has had, oldest first: [{"set_at", "close_after"}].
    schedule jsonb NOT NULL,
    -- Periods close in order. Those up to this label are final, whether or not they have opened.
    final_through text COLLATE "C" NOT NULL DEFAULT ''
);

-- One for each final period that has opened.
CREATE TABLE weekboard.period_results (
    period_id integer PRIMARY KEY REFERENCES weekboard.board_periods ON DELETE CASCADE,
    closed_at timestamptz NOT NULL,
    -- Events and voids from this rules_version on came after the close.
    closed_version integer NOT NULL,
    results_version integer NOT NULL,
    -- The rules_version with which its last reopening committed.
    reopened_version integer
);

-- What an erased user leaves in a final period, so that nobody's rank moves.
CREATE TABLE weekboard.vacated_places (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    period_id integer NOT NULL REFERENCES weekboard.board_periods ON DELETE CASCADE,
    group_id integer NOT NULL,
    points double precision NOT NULL
);
CREATE INDEX vacated_places_by_group ON weekboard.vacated_places (period_id, group_id);

-- The outbox.
CREATE TABLE weekboard.webhook_messages (
    id text COLLATE "C" PRIMARY KEY,
    -- As text, so that it is signed and sent byte for byte the same each time.
    payload json NOT NULL,
    created_at timestamptz NOT NULL,
    attempts integer NOT NULL DEFAULT 0,
    retry_until timestamptz,
    last_attempt_at timestamptz,
    -- Null once it has been delivered or given up.
    next_attempt_at timestamptz,
    last_status integer,
    last_error text
);
CREATE INDEX pending_webhook_messages ON weekboard.webhook_messages (next_attempt_at) WHERE next_attempt_at IS NOT NULL;

CREATE OR REPLACE VIEW weekboard._boards AS
SELECT id, name, settings, hears_from AS first_version, kept_from,
       coalesce(schedule, '[]') AS close_schedule, coalesce(final_through, '') AS final_through
FROM weekboard.boards LEFT JOIN weekboard.board_closings ON board_id = id
WHERE name IS NOT NULL;

CREATE OR REPLACE VIEW weekboard.activity AS
SELECT user_id, event_id, kind, amount, occurred_at, received_at, metadata, voided_at FROM weekboard.events;

CREATE VIEW weekboard.webhook_deliveries AS
SELECT id AS webhook_id, payload #>> '{data,board}' AS board, payload #>> '{data,period,label}' AS period,
       (payload #>> '{data,results_version}')::integer AS results_version,
       CASE WHEN next_attempt_at IS NOT NULL THEN 'pending' WHEN last_error IS NULL THEN 'delivered' ELSE 'failed' END
       AS state,
       attempts, created_at, last_attempt_at, next_attempt_at, last_status, last_error
FROM weekboard.webhook_messages;

COMMENT ON VIEW weekboard.webhook_deliveries IS 'Each webhook message, with how its delivery has gone.';
