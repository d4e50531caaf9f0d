CREATE INDEX {{concurrently}} audit_entries_by_time ON weekboard.audit_entries (at)
