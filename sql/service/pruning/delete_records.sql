-- Deletes some of the old dead letters, audit entries and finished webhook messages, and returns how many.
-- It passes over the rows that an erasure holds, so the two cannot deadlock.
WITH
letters AS (
    DELETE FROM weekboard.rejected_records WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM weekboard.rejected_records WHERE rejected_at < :pruned_before
        LIMIT :limit FOR UPDATE SKIP LOCKED))
    RETURNING true
),
entries AS (
    DELETE FROM weekboard.audit_entries WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM weekboard.audit_entries WHERE at < :pruned_before LIMIT :limit FOR UPDATE SKIP LOCKED))
    RETURNING true
),
messages AS (
    DELETE FROM weekboard.webhook_messages WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM weekboard.webhook_messages
        WHERE created_at < :pruned_before AND (next_attempt_at IS NULL OR expires_at < :pruned_before)
        LIMIT :limit FOR UPDATE SKIP LOCKED))
    RETURNING true
)

SELECT (SELECT count(*) FROM letters) + (SELECT count(*) FROM entries) + (SELECT count(*) FROM messages)
