-- No statement here reads or rewrites the scores or the ledger.

-- Rises when its ranks can no longer be compared with earlier ones: at a regroup, a split or a rebuild, and when the
-- board's feed is turned on.
ALTER TABLE weekboard.board_periods ADD COLUMN generation integer NOT NULL DEFAULT 0;

-- A reminder is not sent from then on.
ALTER TABLE weekboard.webhook_messages ADD COLUMN expires_at timestamptz;

-- For each of a board's reminders, the end of the last period that it was sent for.
CREATE TABLE weekboard.reminders (
    board_id integer NOT NULL,
    seconds_before integer NOT NULL,
    ends_at timestamptz NOT NULL,
    PRIMARY KEY (board_id, seconds_before)
);

-- How far the change log has been read for all feeds.
CREATE TABLE weekboard.feed_position (
    only_row boolean PRIMARY KEY DEFAULT true CONSTRAINT feeds_have_one_position CHECK (only_row),
    snapshot text NOT NULL,
    taken_at timestamptz NOT NULL
);

CREATE TABLE weekboard.feeds (
    board_id integer PRIMARY KEY,
    -- The period that it watches, and how often. All are null while it watches none.
    label text COLLATE "C",
    generation integer,
    notify_every integer,
    -- The groups from this one on may have changed unseen, and have yet to be queued.
    next_group integer,
    -- Items are numbered in their order. Those up to pruned_through are gone.
    last_item bigint NOT NULL DEFAULT 0,
    pruned_through bigint NOT NULL DEFAULT 0,
    -- The database's history in which last_item was given out.
    timeline text NOT NULL DEFAULT '',
    CONSTRAINT feed_watches_one_period CHECK (num_nulls(label, generation, notify_every) IN (0, 3)),
    CONSTRAINT only_given_items_are_pruned CHECK (pruned_through <= last_item)
) WITH (fillfactor = 50);

-- The groups that wait for their next comparison.
CREATE TABLE weekboard.changed_groups (
    board_id integer NOT NULL,
    group_id integer NOT NULL,
    changed_at timestamptz NOT NULL,
    due_at timestamptz NOT NULL,
    PRIMARY KEY (board_id, group_id)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);
-- Partial, though it has every row, so that the planner cannot use it to find one group.
CREATE INDEX changed_groups_by_time ON weekboard.changed_groups (board_id, due_at) WHERE isfinite(due_at);

-- Each group as it was last compared. Items name users by their index in user_ids, so that list only grows, and an
-- erasure has only to put a null in it. Pages are half empty, so that a comparison seldom writes to an index.
CREATE TABLE weekboard.compared_groups (
    board_id integer NOT NULL,
    generation integer NOT NULL,
    group_id integer NOT NULL,
    label text COLLATE "C" NOT NULL,
    compared_at timestamptz NOT NULL,
    user_ids text[] COLLATE "C" NOT NULL,
    -- Side by side with user_ids. A rank is null for one who was not ranked, and without leagues there are no steps.
    ranks smallint[] NOT NULL,
    steps smallint[] NOT NULL,
    PRIMARY KEY (board_id, label, generation, group_id)
) WITH (fillfactor = 50);
CREATE INDEX compared_groups_by_user ON weekboard.compared_groups USING gin (user_ids);

-- Each comparison that gave items. See Item in src/rules/comparison.rs.
CREATE TABLE weekboard.comparisons (
    last_item bigint NOT NULL,
    at timestamptz NOT NULL,
    board_id integer NOT NULL,
    generation integer NOT NULL,
    group_id integer NOT NULL,
    label text COLLATE "C" NOT NULL,
    items json NOT NULL,
    PRIMARY KEY (board_id, last_item)
);
