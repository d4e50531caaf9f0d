-- Gives each of some newcomers a seat and an empty row, for the caller to fill.
INSERT INTO weekboard.scores
    (period_id, label, tally, own_points, user_id, first_group, total_groups, league, board_id, placed_version,
     inherited_league, segment, reason)
SELECT :period_id, :label, '{}', 0, seats.* FROM weekboard._take_seats(:period_id, {{arrivals}}) seats
