-- The oldest period of board $1 with carry-over work. Oldest first lets a chain of periods
-- settle in one pass. $2 is whether the board carries over; periods ending by $3 are due.
SELECT p.label
FROM weekboard.board_periods p
JOIN weekboard.boards b ON b.id = p.board_id AND p.label >= b.kept_from
LEFT JOIN weekboard.board_periods next ON next.board_id = p.board_id AND next.label = p.next_label
WHERE p.board_id = $1 AND p.ends_at <= $3 AND CASE
    WHEN p.backlog_queued THEN (SELECT true FROM weekboard.carry_queue q WHERE q.period_id = p.id LIMIT 1)
    WHEN p.feeds_next THEN true
    WHEN coalesce(next.carry_over > 0, $2 AND NOT p.predates_carry) THEN
        (SELECT true FROM weekboard.scores s WHERE s.period_id = p.id AND s.group_id IS NOT NULL
         ORDER BY s.group_id LIMIT 1)
END
ORDER BY p.label
LIMIT 1
