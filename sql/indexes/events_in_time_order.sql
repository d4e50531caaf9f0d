-- Takes the place of the BRIN index events_by_time once events are deleted. New events then fill the pages of old ones,
-- every range of pages soon spans all times, and reading one week becomes a scan of the whole ledger.
CREATE INDEX {{concurrently}} events_in_time_order ON weekboard.events (occurred_at)
