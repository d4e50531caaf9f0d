-- No statement here reads or rewrites the scores or the ledger.

CREATE TABLE weekboard.pruning (
    only_row boolean PRIMARY KEY DEFAULT true CONSTRAINT pruning_is_one_row CHECK (only_row),
    keep_days integer CONSTRAINT two_weeks_are_kept CHECK (keep_days >= 14),
    -- Writers ignore the events from before this.
    pruned_before timestamptz,
    -- How far the deleting has come. No event is older than its first value.
    deleted_before timestamptz NOT NULL DEFAULT '2000-01-01T00:00:00Z',
    CONSTRAINT keep_days_gives_a_time CHECK (keep_days IS NULL OR pruned_before IS NOT NULL),
    CONSTRAINT only_ignored_events_are_deleted CHECK (deleted_before <= coalesce(pruned_before, '2000-01-01T00:00:00Z'))
);
INSERT INTO weekboard.pruning DEFAULT VALUES;

-- What the deleted events gave each user in a period that is not sealed. It goes by the period's label, so that the
-- swap of a draft has no row to change here.
CREATE TABLE weekboard.base_tallies (
    board_id integer NOT NULL,
    label text COLLATE "C" NOT NULL,
    user_id text COLLATE "C" NOT NULL,
    -- Adding to a row for each kind takes two thirds of the time that one for the whole tally would.
    kind text COLLATE "C" NOT NULL,
    measures jsonb NOT NULL,
    PRIMARY KEY (board_id, label, user_id, kind)
) WITH (fillfactor = 70);
CREATE INDEX base_tallies_by_user ON weekboard.base_tallies (user_id);

-- The last period that was sealed when the board last changed. It stays so under any later settings.
ALTER TABLE weekboard.boards ADD COLUMN sealed_through text COLLATE "C" NOT NULL DEFAULT '';

ALTER TABLE weekboard.jobs ADD COLUMN note text;
