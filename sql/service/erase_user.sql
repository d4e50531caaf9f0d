-- Removes all of a user, and returns the scores that they had.
WITH
ledger AS (DELETE FROM weekboard.events WHERE user_id = :user_id RETURNING event_id, kind, occurred_at),
profile AS (DELETE FROM weekboard.users WHERE user_id = :user_id),
carries AS (DELETE FROM weekboard.carry_queue WHERE user_id = :user_id),
rejects AS (DELETE FROM weekboard.rejected_records WHERE user_id = :user_id),
-- Records with a schema registry's prefix were once kept without their user, so any that may be theirs is emptied.
unattributed AS (
    UPDATE weekboard.rejected_records SET payload = NULL
    WHERE user_id IS NULL AND substr(payload, 1, 1) = '\x00' AND position(convert_to(:user_id, 'UTF8') IN payload) > 0
),
-- An event may be dated a little ahead, and its replay must be ignored too.
tombstone AS (
    INSERT INTO weekboard.erasures AS old (user_hash, erased_at, events_ahead)
    SELECT sha256(convert_to(:user_id, 'UTF8')), :now, array_agg(weekboard._event_hash(:user_id, event_id, kind))
    FROM ledger WHERE occurred_at > :now
    ON CONFLICT (user_hash) DO UPDATE
    SET erased_at = greatest(old.erased_at, excluded.erased_at),
        events_ahead = old.events_ahead || excluded.events_ahead
),
placed AS (DELETE FROM weekboard.placements WHERE user_id = :user_id),
retained AS (DELETE FROM weekboard.retained_leagues WHERE user_id = :user_id),
removed AS (DELETE FROM weekboard.scores WHERE user_id = :user_id RETURNING *),
vacated AS (
    INSERT INTO weekboard.vacated_places (period_id, group_id, points)
    SELECT period_id, coalesce(first_group, 0) + group_id, points
    FROM removed JOIN weekboard.period_results USING (period_id) WHERE NOT excluded
)
SELECT period_id, user_id, {{placed_group}} AS group_id FROM removed
