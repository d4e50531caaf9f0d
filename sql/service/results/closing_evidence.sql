-- What a board's periods were recorded to be, and when it last closed one or began a review.
SELECT max(label) FILTER (WHERE rules ->> 'results' IS NOT NULL) AS last_final,
       min(label) FILTER (WHERE rules ->> 'results' IS NULL) AS first_open,
       (SELECT advanced_at FROM weekboard.board_closings WHERE board_id = :board_id) AS advanced_at
FROM weekboard.board_periods JOIN weekboard.recorded_rules ON period_id = id
WHERE board_id = :board_id AND label >= :kept_from
