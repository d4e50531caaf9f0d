UPDATE weekboard.board_periods
SET total_groups = :total_groups, policy = :policy, filter = :filter, carry_over = :carry_over::numeric,
    first_version = :first_version, ends_at = :ends_at, day_starts = :stored_days, revision = revision + 1
WHERE id = :period_id
