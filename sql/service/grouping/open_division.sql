WITH ranges AS (
    INSERT INTO weekboard.group_ranges (period_id, first_group, total_groups, league, seats)
    SELECT :period_id, *, 0 FROM unnest(:first_groups, :group_counts, :levels)
)

INSERT INTO weekboard.period_divisions
    (period_id, group_size, groups_per_wave, leagues, is_provisional, segment_by, follows_attributes, idleness)
VALUES (:period_id, :group_size, :groups_per_wave, :leagues, :is_provisional, :segment_by, :segment_by IS NOT NULL,
        :idleness)
