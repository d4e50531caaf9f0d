-- On a copy that a merge made. It counts in the periods that close under a later rules_version.
ALTER TABLE weekboard.events ADD COLUMN copied_version integer;

-- Who has been merged into whom, so that erasing a user finds their guests.
CREATE TABLE weekboard.guests (
    user_id text COLLATE "C" NOT NULL,
    guest_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (user_id, guest_id)
);

CREATE INDEX guests_by_id ON weekboard.guests (guest_id);

-- A merge leaves a final period as it is, but the guest's points there hand on their carry to another user. These
-- are added to the points that carry is taken from: negative for the guest.
CREATE TABLE weekboard.carry_transfers (
    user_id text COLLATE "C" NOT NULL,
    period_id integer NOT NULL REFERENCES weekboard.board_periods ON DELETE CASCADE,
    points numeric NOT NULL,
    PRIMARY KEY (user_id, period_id)
);

CREATE INDEX carry_transfers_by_period ON weekboard.carry_transfers (period_id);

-- Users' ids have columns of their own, so that erasure finds them.
CREATE TABLE weekboard.audit_entries (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    board text COLLATE "C",
    user_id text COLLATE "C",
    guest_id text COLLATE "C",
    detail jsonb NOT NULL
);

CREATE INDEX audit_entries_by_user ON weekboard.audit_entries (user_id) WHERE user_id IS NOT NULL;
CREATE INDEX audit_entries_by_guest ON weekboard.audit_entries (guest_id) WHERE guest_id IS NOT NULL;

CREATE VIEW weekboard.user_profiles AS
SELECT user_id, profile::jsonb AS profile, hidden FROM weekboard.users WHERE profile IS NOT NULL OR hidden;

CREATE VIEW weekboard.erased_users AS SELECT user_hash, erased_at FROM weekboard.erasures;

CREATE VIEW weekboard.audit_log AS
SELECT at, actor, action, coalesce(user_id, board) AS subject,
       detail || jsonb_strip_nulls(jsonb_build_object('from', guest_id)) AS detail, id
FROM weekboard.audit_entries;

COMMENT ON VIEW weekboard.user_profiles IS 'The users who have a profile or are hidden.';
COMMENT ON VIEW weekboard.erased_users IS 'The SHA-256 of each erased user''s id in UTF-8, for warehouses to follow.';
COMMENT ON VIEW weekboard.audit_log IS 'Every change to a board, job, hiding, void, merge, placement and erasure.';
COMMENT ON COLUMN weekboard.audit_log.subject IS 'A board or a user; null for a user who has been erased.';
COMMENT ON COLUMN weekboard.audit_log.id IS 'Rises from entry to entry.';
