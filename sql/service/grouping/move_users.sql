-- Gives some users new seats in these leagues, in this order, with their points. Those that they leave stay empty.
UPDATE weekboard.scores s
SET first_group = seats.first_group, total_groups = seats.total_groups,
    (league, board_id, placed_version) = (
        SELECT movers.level, :board_id, rules_version FROM weekboard.installation WHERE :top_level IS NOT NULL)
FROM weekboard._next_seats(:period_id, :levels) seats
FULL JOIN unnest(:user_ids, :levels) WITH ORDINALITY AS movers (user_id, level, turn) USING (turn)
WHERE s.user_id = movers.user_id AND s.period_id = :period_id
