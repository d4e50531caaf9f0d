-- Removes all of a user, and returns the scores that they had.
WITH
ledger AS (DELETE FROM weekboard.events WHERE user_id = :user_id RETURNING event_id, kind, occurred_at),
bases AS (DELETE FROM weekboard.base_tallies WHERE user_id = :user_id),
profile AS (DELETE FROM weekboard.users WHERE user_id = :user_id RETURNING hidden),
carries AS (DELETE FROM weekboard.carry_queue WHERE user_id = :user_id),
rejects AS (DELETE FROM weekboard.rejected_records WHERE user_id = :user_id),
-- Records with a schema registry's prefix were once kept without their user, so any that may be theirs is emptied.
unattributed AS (
    UPDATE weekboard.rejected_records SET payload = NULL
    WHERE user_id IS NULL AND substr(payload, 1, 1) = '\x00' AND position(convert_to(:user_id, 'UTF8') IN payload) > 0
),
-- An event may be dated a little ahead, and its replay must be ignored too.
tombstone AS (
    INSERT INTO weekboard.erasures AS old (user_hash, erased_at, hidden, events_ahead)
    SELECT sha256(convert_to(:user_id, 'UTF8')), :now, (SELECT hidden FROM profile) IS TRUE,
           array_agg(weekboard._event_hash(:user_id, event_id, kind))
    FROM ledger WHERE occurred_at > :now
    ON CONFLICT (user_hash) DO UPDATE
    SET erased_at = greatest(old.erased_at, excluded.erased_at), hidden = old.hidden OR excluded.hidden,
        events_ahead = old.events_ahead || excluded.events_ahead
),
placed AS (DELETE FROM weekboard.placements WHERE user_id = :user_id),
retained AS (DELETE FROM weekboard.retained_leagues WHERE user_id = :user_id),
moving AS (DELETE FROM weekboard.segment_changes WHERE user_id = :user_id),
opted_out AS (DELETE FROM weekboard.opt_outs WHERE user_id = :user_id),
left_out AS (DELETE FROM weekboard.exclusions WHERE user_id = :user_id),
transfers AS (DELETE FROM weekboard.carry_transfers WHERE user_id = :user_id),
links AS (DELETE FROM weekboard.guests WHERE user_id = :user_id OR guest_id = :user_id),
-- An event's id may hold its user's.
audited AS (
    UPDATE weekboard.audit_entries
    SET user_id = nullif(user_id, :user_id), guest_id = nullif(guest_id, :user_id), detail = detail - 'event_id'
    WHERE user_id = :user_id OR guest_id = :user_id
),
logged AS (
    UPDATE weekboard.changes SET user_ids = array_replace(user_ids, :user_id, :alias) WHERE :user_id = ANY (user_ids)
),
compared AS (
    UPDATE weekboard.compared_groups SET user_ids = array_replace(user_ids, :user_id, NULL)
    WHERE user_ids @> ARRAY[:user_id]
),
removed AS (
    DELETE FROM weekboard.scores WHERE user_id = :user_id
    RETURNING period_id, coalesce({{seat_group}}, group_id) AS group_id, points, reached_at,
              weekboard._is_ranked(excluded, points, tally) AS is_ranked
),
gaps AS MATERIALIZED (
    SELECT period_id, group_id, points, reached_at,
           CASE WHEN reached_at IS NOT NULL THEN concat((
               SELECT max(user_id) FROM weekboard._places p
               WHERE (p.period_id, p.group_id, p.points, p.reached_at)
                     = (removed.period_id, removed.group_id, removed.points, removed.reached_at)
                 AND p.user_id < :user_id), chr(1)) END AS sort_id
    FROM removed JOIN weekboard.period_results USING (period_id)
    WHERE is_ranked AND period_id NOT IN (SELECT o.period_id FROM weekboard._opted_out o WHERE o.user_id = :user_id)
),
vacated AS (
    INSERT INTO weekboard.vacated_places (period_id, group_id, points, reached_at, sort_id) SELECT * FROM gaps
),
-- The gaps that sorted by this user's id go by the one before it.
resorted AS (
    UPDATE weekboard.vacated_places v SET sort_id = gaps.sort_id FROM gaps
    WHERE v.period_id = gaps.period_id AND v.group_id = gaps.group_id AND v.sort_id = :user_id || chr(1)
)

SELECT period_id, :user_id AS user_id, group_id FROM removed
