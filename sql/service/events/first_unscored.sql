-- The first event that a board should count in a gap between its periods. An event opens its period, so there
-- should be none.
SELECT occurred_at, user_id FROM ({{counted_events}}) events ORDER BY occurred_at LIMIT 1
