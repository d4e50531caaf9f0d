-- scores/rule_out_carry(board_id, kept_from, carries_over, label, starts_at, ends_at)
UPDATE weekboard.board_periods SET predates_carry = true
WHERE id = ANY (ARRAY(
    SELECT id FROM weekboard.board_periods p
    WHERE board_id = $1 AND NOT backlog_queued AND NOT feeds_next AND NOT predates_carry
      AND next_label < $4 AND NOT (
SELECT coalesce(
    (SELECT carry_over > 0 FROM weekboard.board_periods WHERE board_id = p.board_id AND label = p.next_label),
    $3)
)
))
