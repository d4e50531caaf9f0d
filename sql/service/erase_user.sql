-- Removes all of user $1 at time $2, and returns the periods in which they had a score.
WITH
ledger AS (DELETE FROM weekboard.events WHERE user_id = $1 RETURNING occurred_at),
profile AS (DELETE FROM weekboard.users WHERE user_id = $1),
carries AS (DELETE FROM weekboard.carry_queue WHERE user_id = $1),
rejects AS (DELETE FROM weekboard.rejected_records WHERE user_id = $1),
-- An event may be dated a little ahead, and its replay must be ignored too.
tombstone AS (
    INSERT INTO weekboard.erasures AS old (user_hash, erased_at)
    SELECT sha256(convert_to($1, 'UTF8')), greatest($2, max(occurred_at)) FROM ledger
    ON CONFLICT (user_hash) DO UPDATE SET erased_at = greatest(old.erased_at, excluded.erased_at)
)
DELETE FROM weekboard.scores WHERE user_id = $1 RETURNING period_id
