CREATE OR REPLACE VIEW weekboard.webhook_deliveries AS
SELECT * FROM (
    SELECT id AS webhook_id, payload #>> '{data,board}' AS board, payload #>> '{data,period,label}' AS period,
           (payload #>> '{data,results_version}')::integer AS results_version,
           CASE WHEN next_attempt_at IS NOT NULL THEN 'pending' WHEN last_error IS NULL THEN 'delivered'
                ELSE 'failed' END AS state,
           attempts, created_at, last_attempt_at, next_attempt_at, last_status, last_error, payload ->> 'type' AS type
    FROM weekboard.webhook_messages
) read_only;

COMMENT ON VIEW weekboard.webhook_deliveries IS 'Each webhook message, with how its delivery has gone.';
