-- A board's periods, from :label on, that end by :due_at and have carry to hand on. Oldest first lets a chain
-- of periods settle in one pass. It reads only periods that have work, however many there are in all.
WITH RECURSIVE
-- Skips through the queue's index, from one period to the next.
queued (period_id) AS (
    SELECT min(period_id) FROM weekboard.carry_queue
    UNION ALL
    SELECT (SELECT min(q.period_id) FROM weekboard.carry_queue q WHERE q.period_id > queued.period_id)
    FROM queued WHERE period_id IS NOT NULL
),
topping_up AS MATERIALIZED (
    SELECT board_id, label, ends_at FROM weekboard.board_periods WHERE id = ANY (ARRAY(SELECT period_id FROM queued))
)
SELECT label FROM topping_up WHERE board_id = :board_id AND label >= :label AND ends_at <= :due_at
UNION
(
    SELECT label FROM weekboard.board_periods p
    WHERE board_id = :board_id AND label >= :label AND ends_at <= :due_at
      AND NOT backlog_queued AND (feeds_next OR NOT predates_carry) AND (feeds_next OR ({{next_takes_carry}}))
    ORDER BY label LIMIT :limit
)
ORDER BY label
LIMIT :limit
