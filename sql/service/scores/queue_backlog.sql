WITH marked AS (UPDATE weekboard.board_periods SET backlog_queued = true WHERE id = :period_id)
INSERT INTO weekboard.carry_queue (period_id, user_id)
SELECT period_id, user_id FROM weekboard.scores WHERE period_id = :period_id AND {{whole_period}}
UNION ALL SELECT period_id, user_id FROM weekboard.carry_transfers WHERE period_id = :period_id
