-- Marks the periods whose successor is over and takes no carry, so that carry_sources.sql stops looking at them.
-- :label is the current period's.
UPDATE weekboard.board_periods SET predates_carry = true
WHERE id = ANY (ARRAY(
    SELECT id FROM weekboard.board_periods p
    WHERE board_id = :board_id AND NOT backlog_queued AND NOT feeds_next AND NOT predates_carry
      AND next_label < :label AND NOT ({{next_takes_carry}})
))
