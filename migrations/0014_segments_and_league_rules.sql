-- In the order in which a reader comes to them. No statement here reads or rewrites the scores or the ledger.
LOCK weekboard.jobs, weekboard.boards, weekboard.board_periods, weekboard.period_divisions, weekboard.scores,
    weekboard.group_ranges, weekboard.retained_leagues, weekboard.users;

-- These get other arguments or results.
DROP FUNCTION IF EXISTS weekboard._take_seats, weekboard._next_seats, weekboard._seat_of, weekboard._due_leagues;

-- They are recorded again, with the new columns, when the views are installed.
DELETE FROM weekboard.recorded_rules;

ALTER TABLE weekboard.board_periods
    ADD COLUMN ties text NOT NULL DEFAULT 'shared',
    -- When each of its days but the first starts, if its policy has a daily cap.
    ADD COLUMN day_starts jsonb NOT NULL DEFAULT '[]',
    ADD CONSTRAINT ties_are_known CHECK (ties IN ('shared', 'earliest')) NOT VALID;
UPDATE weekboard.board_periods SET ties = 'earliest'
WHERE board_id IN (SELECT id FROM weekboard.boards WHERE settings ->> 'ties' = 'earliest');

ALTER TABLE weekboard.period_divisions
    -- Null where each segment is one ranking.
    ALTER group_size DROP NOT NULL,
    ADD COLUMN segment_by text,
    -- Whether a change of that attribute still moves a user. It is cleared once the period has ended.
    ADD COLUMN follows_attributes boolean NOT NULL DEFAULT false,
    -- See Idleness in src/rules/idleness.rs.
    ADD COLUMN idleness jsonb,
    DROP CONSTRAINT division_has_waves_or_leagues,
    ADD CONSTRAINT division_divides CHECK (CASE
        WHEN group_size IS NULL THEN segment_by IS NOT NULL AND groups_per_wave IS NULL AND leagues IS NULL
        ELSE groups_per_wave IS NOT NULL OR leagues IS NOT NULL AND segment_by IS NULL END) NOT VALID,
    ADD CONSTRAINT only_segments_follow_attributes CHECK (segment_by IS NOT NULL OR NOT follows_attributes) NOT VALID;
CREATE INDEX periods_following_attributes ON weekboard.period_divisions (period_id) WHERE follows_attributes;

-- Null without segments, and for the users who lack the attribute. The index group_ranges_by_segment takes over.
ALTER TABLE weekboard.group_ranges ADD COLUMN segment text COLLATE "C";
DROP INDEX weekboard.group_ranges_by_league;

ALTER TABLE weekboard.scores ADD COLUMN segment text COLLATE "C",
    -- Why the user is in this league; null on a seat that an earlier release gave.
    ADD COLUMN reason text,
    DROP CONSTRAINT seat_is_whole,
    ADD CONSTRAINT seat_is_whole CHECK (CASE
        -- In a plain period. In any other, this is a user who has points and no seat, as one has who has opted out.
        WHEN first_group IS NULL
            THEN num_nonnulls(league, board_id, placed_version, inherited_league, reason, segment) = 0
        WHEN league IS NULL
            THEN carried_points = 0 AND num_nonnulls(board_id, placed_version, inherited_league, reason) = 0
        ELSE carried_points = 0 AND league >= 0
            AND (reason IS NULL OR reason = ANY ('{new,promoted,stayed,demoted,idle,placed,merged}')) END) NOT VALID;

-- The outcome of the dropped seat, and the end of its period. An earlier release kept neither.
ALTER TABLE weekboard.retained_leagues ADD COLUMN step smallint NOT NULL DEFAULT 0,
    ADD COLUMN idle_since timestamptz NOT NULL DEFAULT now();
ALTER TABLE weekboard.retained_leagues ALTER step DROP DEFAULT, ALTER idle_since DROP DEFAULT;

ALTER TABLE weekboard.users ADD COLUMN attributes jsonb,
    ADD CONSTRAINT attributes_are_named CHECK (jsonb_typeof(attributes) = 'object' AND attributes <> '{}') NOT VALID;

-- The users whose segment on a board may have changed, until background work has moved them.
CREATE TABLE weekboard.segment_changes (
    board_id integer NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    user_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (board_id, id)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);

-- Each time that a user has left a board. They are out of the periods at whose end they are away.
CREATE TABLE weekboard.opt_outs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_id text COLLATE "C" NOT NULL,
    board_id integer NOT NULL,
    out_at timestamptz NOT NULL,
    back_at timestamptz CONSTRAINT user_comes_back_later CHECK (back_at >= out_at),
    -- The label of their last seat in a league as they left, or empty. Only later periods forgive their idleness.
    last_seated_in text COLLATE "C" NOT NULL,
    -- The label of the period whose demotion zone they left.
    demoted_in text COLLATE "C"
);
CREATE INDEX opt_outs_by_board ON weekboard.opt_outs (board_id, user_id);
CREATE INDEX opt_outs_by_user ON weekboard.opt_outs (user_id);
CREATE UNIQUE INDEX user_is_out_once ON weekboard.opt_outs (user_id, board_id) WHERE back_at IS NULL;
