CREATE OR REPLACE VIEW weekboard.audit_log AS
SELECT * FROM (
    SELECT at, actor, action, coalesce(user_id, board) AS subject,
           detail || jsonb_strip_nulls(jsonb_build_object('from', guest_id)) AS detail, id
    FROM weekboard.audit_entries
) read_only;

COMMENT ON VIEW weekboard.audit_log IS 'Every change to a board, job or user, keep_days and the clock, profiles aside.';
COMMENT ON COLUMN weekboard.audit_log.subject IS 'A board, a user, (ledger) or (clock); null for an erased user.';
COMMENT ON COLUMN weekboard.audit_log.id IS 'Rises from entry to entry.';
