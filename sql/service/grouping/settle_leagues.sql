-- Moves some users to other leagues, with their points. The places that they leave stay empty.
UPDATE weekboard.scores s
SET first_group = seats.first_group, total_groups = seats.total_groups, league = movers.level
FROM weekboard._seat(:period_id, :levels) seats
FULL JOIN unnest(:user_ids, :levels) WITH ORDINALITY AS movers (user_id, level, turn) USING (turn)
WHERE s.user_id = movers.user_id AND s.period_id = :period_id
