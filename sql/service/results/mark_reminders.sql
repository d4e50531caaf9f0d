-- Marks those of :seconds_before as sent that have not been for this end, and returns them.
INSERT INTO weekboard.reminders AS old (board_id, seconds_before, ends_at)
SELECT :board_id, seconds, :ends_at FROM unnest(:seconds_before) AS seconds ORDER BY seconds DESC
ON CONFLICT (board_id, seconds_before) DO UPDATE SET ends_at = excluded.ends_at WHERE old.ends_at < excluded.ends_at
RETURNING seconds_before
