-- Gives a user who has no row in a period with leagues an empty one: on the guest's seat, unless that is below the
-- league that is due to them, and else on a new seat. Returns whether it is the guest's.
WITH
guest AS MATERIALIZED (SELECT * FROM weekboard.scores WHERE user_id = :guest_id AND period_id = :period_id),
due AS MATERIALIZED (
    SELECT least(d.league, :top_level) AS level, placed, is_by_hand,
           (guest.league >= least(d.league, :top_level)) IS TRUE AS is_high_enough,
           -- If the guest's league follows from a seat that is now the user's, it goes on following from that.
           CASE WHEN :has_last_seat AND guest.placed_version IS NOT NULL THEN guest.inherited_league
                ELSE guest.league END AS inherited
    FROM weekboard._due_leagues(:board_id, :label, ARRAY[:user_id]) d, guest
    WHERE NOT EXISTS (SELECT FROM weekboard.scores WHERE user_id = :user_id AND period_id = :period_id)
),
used AS (
    DELETE FROM weekboard.placements USING due WHERE user_id = :user_id AND board_id = :board_id AND league = placed
),
seat AS (
    SELECT first_group, total_groups FROM guest, due WHERE is_high_enough
    UNION ALL
    SELECT first_group, total_groups
    FROM weekboard._next_seats(:period_id, ARRAY(SELECT level FROM due WHERE NOT is_high_enough))
)

INSERT INTO weekboard.scores
    (user_id, period_id, label, tally, own_points, first_group, total_groups, league, board_id, placed_version,
     inherited_league)
SELECT :user_id, :period_id, :label, '{}', 0, seat.first_group, seat.total_groups, greatest(level, guest.league),
       :board_id, (SELECT rules_version FROM weekboard.installation WHERE NOT is_by_hand), greatest(placed, inherited)
FROM seat, due, guest
RETURNING (SELECT is_high_enough FROM due)
