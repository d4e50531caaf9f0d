CREATE OR REPLACE VIEW weekboard.activity AS
SELECT * FROM (
    SELECT user_id, event_id, kind, amount, occurred_at, received_at, metadata, voided_at FROM weekboard.events
) read_only;

COMMENT ON VIEW weekboard.activity IS 'The ledger: every kept event once, those of hidden users included.';
