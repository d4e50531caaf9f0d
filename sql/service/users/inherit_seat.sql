-- Gives a user who has no row in a divided period an empty one. It is on the guest's seat, if that is in their segment
-- and not below the league that is due to them. Else it is on a new seat, or on none if they have opted out.
-- Returns whether it is the guest's.
WITH
guest AS MATERIALIZED (SELECT * FROM weekboard.scores WHERE user_id = :guest_id AND period_id = :period_id),
due AS MATERIALIZED (
    SELECT level, placed, is_by_hand, own.segment, fits, fits OR :user_id NOT IN ({{opted_out}}) AS is_seated,
           CASE WHEN guest.league > level THEN 'merged' ELSE d.reason END AS reason,
           -- If the guest's league follows from a seat that is now the user's, it goes on following from that.
           CASE WHEN :has_last_seat AND guest.placed_version IS NOT NULL THEN guest.inherited_league
                ELSE guest.league END AS inherited
    FROM weekboard._due_leagues(:board_id, :label, :idleness, ARRAY[:user_id]) d,
         weekboard._segment_of(:segment_by, :user_id) own, guest,
         LATERAL (SELECT least(d.league, coalesce(:top_level, 0)) AS level) capped,
         LATERAL (SELECT (guest.first_group IS NOT NULL AND coalesce(guest.league, 0) >= level
                          AND guest.segment IS NOT DISTINCT FROM own.segment) AS fits) compared
    WHERE NOT EXISTS (SELECT FROM weekboard.scores WHERE user_id = :user_id AND period_id = :period_id)
),
used AS (
    DELETE FROM weekboard.placements USING due
    WHERE user_id = :user_id AND board_id = :board_id AND league = placed AND is_seated AND :top_level IS NOT NULL
),
-- Or signing up would be a way out of the demotion zone.
still_demoted AS (
    UPDATE weekboard.opt_outs SET demoted_in = :label FROM due
    WHERE fits AND user_id = :user_id AND board_id = :board_id AND weekboard._is_out(out_at, back_at, :ends_at)
      AND EXISTS (SELECT FROM weekboard.opt_outs o
                  WHERE o.user_id = :guest_id AND o.board_id = :board_id AND o.demoted_in = :label
                    AND weekboard._is_out(o.out_at, o.back_at, :ends_at))
),
wanted AS MATERIALIZED (
    SELECT greatest(level, guest.league) AS level, due.segment FROM due, guest WHERE is_seated AND NOT fits
),
seat AS (
    SELECT first_group, total_groups, due.segment FROM guest, due WHERE fits
    UNION ALL
    SELECT first_group, total_groups, (SELECT segment FROM wanted)
    FROM weekboard._next_seats(:period_id, ARRAY(SELECT level FROM wanted), ARRAY(SELECT segment FROM wanted))
)

INSERT INTO weekboard.scores
    (user_id, period_id, label, tally, own_points, first_group, total_groups, segment, league, board_id, placed_version,
     inherited_league, reason)
SELECT :user_id, :period_id, :label, '{}', 0, seat.first_group, coalesce(seat.total_groups, 1), seat.segment, leagued.*
FROM due CROSS JOIN guest LEFT JOIN seat ON true
LEFT JOIN LATERAL (
    SELECT greatest(level, guest.league), :board_id,
           (SELECT rules_version FROM weekboard.installation WHERE NOT is_by_hand), greatest(placed, inherited),
           due.reason
    WHERE is_seated AND :top_level IS NOT NULL
) leagued ON true
RETURNING (SELECT fits FROM due)
