-- Each board's latest unmended period.
SELECT DISTINCT ON (board_id) board_id, period_id, next_group
FROM weekboard.unmended_periods
JOIN weekboard.board_periods p ON p.id = period_id
JOIN weekboard._boards b ON b.id = board_id
ORDER BY board_id, label DESC
