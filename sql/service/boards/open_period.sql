-- Its bounds meet those of its neighbours, which may have opened under other time zone rules.
WITH neighbours AS (
    SELECT label, starts_at, ends_at FROM weekboard.board_periods
    WHERE board_id = :board_id AND label IN (:previous_label, :next_label)
)

INSERT INTO weekboard.board_periods
    (board_id, label, previous_label, next_label, starts_at, ends_at,
     total_groups, split_size, policy, filter, carry_over, first_version, ties, day_starts)
VALUES (:board_id, :label, :previous_label, :next_label,
        coalesce((SELECT ends_at FROM neighbours WHERE label = :previous_label), :starts_at),
        coalesce((SELECT starts_at FROM neighbours WHERE label = :next_label), :ends_at),
        :total_groups, :split_size, :policy, :filter, :carry_over::numeric, :first_version, :ties, :stored_days)
ON CONFLICT DO NOTHING
RETURNING id
