INSERT INTO weekboard.webhook_messages (id, payload, created_at, next_attempt_at)
SELECT 'msg_' || md5(concat_ws(' ', id, :board_id, :label, :results_version)), :payload::json,
       :now AS created_at, :now AS next_attempt_at
FROM weekboard.installation
