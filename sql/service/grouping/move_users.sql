-- Gives some users new seats, in this order, with their points. Those that they leave stay empty.
UPDATE weekboard.scores s
SET first_group = seats.first_group, total_groups = seats.total_groups, segment = movers.segment,
    (league, board_id, placed_version, reason) = (
        SELECT movers.level, :board_id, CASE WHEN s.league = movers.level THEN s.placed_version ELSE rules_version END,
               coalesce(movers.reason, s.reason)
        FROM weekboard.installation WHERE :top_level IS NOT NULL)
FROM weekboard._next_seats(:period_id, :levels, :segments) seats
FULL JOIN unnest(:user_ids, :levels, :segments, :reasons) WITH ORDINALITY
     AS movers (user_id, level, segment, reason, turn) USING (turn)
WHERE s.user_id = movers.user_id AND s.period_id = :period_id
RETURNING s.period_id, s.user_id, weekboard._seat_group(s.first_group, s.group_id) AS group_id
