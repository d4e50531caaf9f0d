-- A record that names an erased user keeps its position and cause alone.
INSERT INTO weekboard.rejected_records (topic, partition, "offset", cause, payload, user_id, rejected_at)
SELECT topic, partition, "offset", cause,
       CASE WHEN user_hash IS NULL THEN payload END, CASE WHEN user_hash IS NULL THEN user_id END, :now
FROM unnest(:topics, :partitions, :offsets, :causes, :payloads, :user_ids)
     AS letters (topic, partition, "offset", cause, payload, user_id)
LEFT JOIN weekboard.erasures ON user_hash = sha256(convert_to(user_id, 'UTF8'))
ORDER BY topic, partition, "offset"
ON CONFLICT DO NOTHING
