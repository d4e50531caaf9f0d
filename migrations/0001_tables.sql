-- Tables are private: only Weekboard reads or writes them. Ids, kinds and labels are
-- COLLATE "C", so that they compare byte by byte whatever the database's collation.
-- Each per-user table has user_id in every unique key, no trigger and no foreign key.

-- One self-contained body: pg_restore runs it, with an empty search_path, to fill group_id.
CREATE FUNCTION weekboard.group_of(user_id text, label text, n integer) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (('x' || left(md5(user_id || ':' || label), 13))::bit(52)::bigint % n)::integer;

COMMENT ON FUNCTION weekboard.group_of IS
    'The group of a user among n groups, in the period with this label.';

CREATE TABLE weekboard.installation (
    only_row boolean PRIMARY KEY DEFAULT true CONSTRAINT installation_is_one_row CHECK (only_row),
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    -- Rises with every change that a writer must know of: a board, a period's rules, an erasure.
    rules_version integer NOT NULL DEFAULT 1
);
INSERT INTO weekboard.installation DEFAULT VALUES;

CREATE TABLE weekboard.boards (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Null once deleted.
    name text COLLATE "C" CONSTRAINT board_names_are_unique UNIQUE,
    settings jsonb NOT NULL,
    -- The rules_version at its creation: it hears the events stored from then on.
    hears_from integer NOT NULL,
    -- Periods with an earlier label have been dropped.
    kept_from text COLLATE "C" NOT NULL DEFAULT ''
);
INSERT INTO weekboard.boards (name, settings, hears_from) VALUES ('weekly', '{
    "window": "week", "timezone": "UTC", "group_size": 30, "total_groups": null,
    "expected_players": 0, "auto_split": true, "kinds": null, "policy": {"type": "linear"},
    "carry_over": 0, "keep_periods": null, "public": false}', 0);

CREATE TABLE weekboard.board_periods (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    board_id integer NOT NULL REFERENCES weekboard.boards,
    label text COLLATE "C" NOT NULL,
    previous_label text COLLATE "C",
    next_label text COLLATE "C",
    starts_at timestamptz,
    ends_at timestamptz,
    total_groups integer NOT NULL CONSTRAINT period_has_a_group CHECK (total_groups > 0),
    -- The group size that an automatic split aims for; null forbids one.
    split_size integer,
    policy jsonb NOT NULL,
    carry_over numeric NOT NULL CONSTRAINT carry_fades CHECK (carry_over >= 0 AND carry_over < 1),
    -- The board's hears_from, or 0 once rebuilt from the whole ledger.
    hears_from integer NOT NULL,
    -- Rises with each rebuild and regroup, which retires whatever was cached of it.
    revision integer NOT NULL DEFAULT 0,
    -- Whether writers queue its changed users for the next period's carry,
    feeds_next boolean NOT NULL DEFAULT false,
    -- and whether the users that it had before then have been queued too.
    backlog_queued boolean NOT NULL DEFAULT false,
    -- Its successor was over before the board had carry-over, and is not to be opened for it.
    predates_carry boolean NOT NULL DEFAULT false,
    CONSTRAINT period_opens_once UNIQUE (board_id, label)
);

-- The ledger. Fixed-width columns come first, so that rows need no padding.
CREATE TABLE weekboard.events (
    amount bigint NOT NULL,
    occurred_at timestamptz NOT NULL,
    received_at timestamptz NOT NULL,
    rules_version integer NOT NULL,
    user_id text COLLATE "C" NOT NULL,
    event_id text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    metadata jsonb,
    -- The user leads, so that the same index finds one user's events.
    CONSTRAINT event_counts_once PRIMARY KEY (user_id, event_id, kind)
);
-- Events arrive roughly in time order, so block ranges find a period at almost no cost to
-- writes. Keeping several intervals per range stops one late event from widening it.
CREATE INDEX events_by_time ON weekboard.events
    USING brin (occurred_at timestamptz_minmax_multi_ops) WITH (autosummarize = on);

CREATE TABLE weekboard.scores (
    points double precision GENERATED ALWAYS AS ((own_points + carried_points)::double precision) STORED,
    period_id integer NOT NULL,
    total_groups integer NOT NULL,
    group_id integer GENERATED ALWAYS AS (weekboard.group_of(user_id, label, total_groups)) STORED,
    user_id text COLLATE "C" NOT NULL,
    label text COLLATE "C" NOT NULL,
    own_points numeric NOT NULL,
    carried_points numeric NOT NULL DEFAULT 0,
    -- {kind: [count, sum]}, or {kind: [count, sum, max, log, last]} if the policy needs those.
    tally jsonb NOT NULL,
    -- The user leads, so that the same index serves history and erasure.
    CONSTRAINT one_score_per_user_and_period PRIMARY KEY (user_id, period_id)
-- Points are in no index and pages keep spare room, so that an update stays on its page (HOT).
) WITH (fillfactor = 80);
-- The predicate is always true. It keeps the planner from using this index to find one user in
-- a period too new for the statistics, which would read the whole period. A statement that
-- does want a whole period repeats the predicate.
CREATE INDEX scores_by_group ON weekboard.scores (period_id, group_id) WHERE group_id IS NOT NULL;

-- Only users who have a profile or were hidden.
CREATE TABLE weekboard.users (
    user_id text COLLATE "C" PRIMARY KEY,
    hidden boolean NOT NULL DEFAULT false,
    profile json
);

CREATE TABLE weekboard.erasures (
    user_hash bytea PRIMARY KEY,
    erased_at timestamptz NOT NULL
);

-- Users whose points in this period changed since the next period took its carry.
CREATE TABLE weekboard.carry_queue (
    period_id integer NOT NULL,
    user_id text COLLATE "C" NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);
CREATE INDEX carry_queue_by_period ON weekboard.carry_queue (period_id);

CREATE TABLE weekboard.jobs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    board_id integer NOT NULL REFERENCES weekboard.boards,
    task jsonb NOT NULL,
    state text NOT NULL DEFAULT 'queued'
        CONSTRAINT job_state_is_known CHECK (state IN ('queued', 'running', 'done', 'failed')),
    next_label text NOT NULL,
    periods_done integer NOT NULL DEFAULT 0,
    periods_total integer NOT NULL,
    error text,
    created_at timestamptz NOT NULL,
    finished_at timestamptz
);
CREATE INDEX unfinished_jobs ON weekboard.jobs (board_id, id) WHERE finished_at IS NULL;

-- What each writing transaction touched, for caches to follow. Rows live for a minute.
CREATE TABLE weekboard.changes (
    xid xid8 NOT NULL DEFAULT pg_current_xact_id(),
    logged_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    scope text NOT NULL CONSTRAINT change_scope_is_known CHECK (scope IN ('scores', 'users', 'periods', 'boards')),
    period_ids integer[] NOT NULL,
    user_ids text[] NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
CREATE INDEX changes_by_transaction ON weekboard.changes (xid);
-- Compressing what is so short-lived costs more than it saves.
ALTER TABLE weekboard.changes ALTER period_ids SET STORAGE EXTERNAL, ALTER user_ids SET STORAGE EXTERNAL;

CREATE TABLE weekboard.rejected_records (
    topic text COLLATE "C" NOT NULL,
    partition integer NOT NULL,
    "offset" bigint NOT NULL,
    rejected_at timestamptz NOT NULL,
    cause text NOT NULL,
    payload bytea,
    -- If the record names one, so that erasure finds it.
    user_id text COLLATE "C",
    CONSTRAINT record_is_rejected_once PRIMARY KEY (topic, partition, "offset")
);
CREATE INDEX rejected_records_by_user ON weekboard.rejected_records (user_id);

-- Takes a writer's locks (see src/store/locks.rs), then checks the rules that it planned by.
-- A volatile function reads with a new snapshot, so it sees what committed before the locks
-- were granted, which the calling statement would not.
-- Returns null if the rules have changed, else the periods that are locked by a job.
CREATE FUNCTION weekboard._hold_periods(known_version integer, period_ids integer[]) RETURNS integer[]
LANGUAGE plpgsql VOLATILE AS $$
DECLARE
    busy integer[] := '{}';
    period_id integer;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(1466262370, 0);
    FOREACH period_id IN ARRAY period_ids LOOP
        IF NOT pg_try_advisory_xact_lock_shared(1466262371, period_id % 1024) THEN
            busy := busy || period_id;
        END IF;
    END LOOP;
    RETURN (SELECT busy FROM weekboard.installation WHERE rules_version = known_version);
END
$$;
COMMENT ON FUNCTION weekboard._hold_periods IS 'Private to Weekboard.';
REVOKE EXECUTE ON FUNCTION weekboard._hold_periods FROM PUBLIC;
