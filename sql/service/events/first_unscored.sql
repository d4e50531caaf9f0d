-- The first event that a board should count in a gap between its periods. An event opens its period, so there
-- should be none.
SELECT occurred_at, user_id FROM weekboard.events
WHERE {{in_period}} AND {{of_board}} AND rules_version >= :first_version
  AND voided_version IS NULL AND (late_on IS NULL OR :board_id <> ALL (late_on))
ORDER BY occurred_at LIMIT 1
