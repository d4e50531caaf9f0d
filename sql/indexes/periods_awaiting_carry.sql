-- The periods that have neither handed on their carry nor been found to have none: a few for each board.
CREATE INDEX {{concurrently}} periods_awaiting_carry ON weekboard.board_periods (board_id, label)
WHERE NOT backlog_queued AND (feeds_next OR NOT predates_carry)
