SELECT board_id FROM weekboard.board_periods
WHERE NOT backlog_queued AND NOT feeds_next AND NOT predates_carry AND ends_at <= :now
GROUP BY board_id HAVING count(*) > 1
