-- Whether the period after `p` takes carry: by its own rules if it has opened, else by the board's.
SELECT coalesce(
    (SELECT carry_over > 0 FROM weekboard.board_periods WHERE board_id = p.board_id AND label = p.next_label),
    :carries_over)
