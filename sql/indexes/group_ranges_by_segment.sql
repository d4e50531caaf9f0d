-- The waves of one league in one segment, in order. No attribute is empty, so that stands for none.
CREATE INDEX {{concurrently}} group_ranges_by_segment
ON weekboard.group_ranges (period_id, coalesce(segment, ''), league, first_group)
