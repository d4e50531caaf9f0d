-- Jobs with the names of their boards. The caller adds which.
SELECT j.id, board_id, b.name AS board, task, state, periods_done, periods_total, error, created_at, finished_at,
       next_label, failures, cancelled, note, (retry_at > statement_timestamp()) IS TRUE AS is_waiting
FROM weekboard.jobs j JOIN weekboard.boards b ON b.id = board_id
