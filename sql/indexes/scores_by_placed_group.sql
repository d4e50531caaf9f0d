-- The public group of rows in waves and leagues; other rows cost it nothing. group_id is never null, but
-- without the coalesce a condition on this sum would let the planner read a whole period by scores_by_group.
CREATE INDEX {{concurrently}} scores_by_placed_group
ON weekboard.scores (period_id, (first_group + coalesce(group_id, 0))) WHERE first_group IS NOT NULL
