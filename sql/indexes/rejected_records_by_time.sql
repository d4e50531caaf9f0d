CREATE INDEX {{concurrently}} rejected_records_by_time ON weekboard.rejected_records (rejected_at)
