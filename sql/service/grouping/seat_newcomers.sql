-- Gives each newcomer a seat and an empty row, for a rebuild to fill.
INSERT INTO weekboard.scores
    (period_id, label, tally, own_points, user_id, first_group, total_groups, league, board_id, placed_version,
     inherited_league)
SELECT :period_id, :label, '{}', 0, seats.* FROM weekboard._take_seats(:period_id, ARRAY({{newcomers}})) seats
