-- Returns the periods that were final by mistake.
WITH marked AS (UPDATE weekboard.board_closings SET final_through = :final_through WHERE board_id = :board_id)

DELETE FROM weekboard.period_results USING weekboard.board_periods
WHERE id = period_id AND board_id = :board_id AND label > :final_through AND label >= :kept_from
RETURNING period_id
