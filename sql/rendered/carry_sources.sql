-- scores/carry_sources(board_id, kept_from, carries_over, label, due_at, limit)
WITH RECURSIVE
queued (period_id) AS (
    SELECT min(period_id) FROM weekboard.carry_queue
    UNION ALL
    SELECT (SELECT min(q.period_id) FROM weekboard.carry_queue q WHERE q.period_id > queued.period_id)
    FROM queued WHERE period_id IS NOT NULL
),
topping_up AS MATERIALIZED (
    SELECT board_id, label, ends_at FROM weekboard.board_periods WHERE id = ANY (ARRAY(SELECT period_id FROM queued))
)
SELECT label FROM topping_up WHERE board_id = $1 AND label >= $4 AND ends_at <= $5
UNION
(
    SELECT label FROM weekboard.board_periods p
    WHERE board_id = $1 AND label >= $4 AND ends_at <= $5
      AND NOT backlog_queued AND (feeds_next OR NOT predates_carry) AND (feeds_next OR (
SELECT coalesce(
    (SELECT carry_over > 0 FROM weekboard.board_periods WHERE board_id = p.board_id AND label = p.next_label),
    $3)
))
    ORDER BY label LIMIT $6
)
ORDER BY label
LIMIT $6
