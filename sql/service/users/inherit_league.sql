-- Ends a merge on a board with leagues. The guest's league, :level, becomes the least that the user's next seat gets,
-- if it is above the league that they are in. The guest starts again from the lowest.
WITH
standing AS MATERIALIZED (
    SELECT due.user_id, earned > 0 OR has_idled AS has_league,
           coalesce(open.league, least(due.league, :top_level)) AS league
    FROM weekboard._due_leagues(:board_id, '~', :idleness, ARRAY[:user_id, :guest_id]) due
    LEFT JOIN weekboard._last_seat(:board_id, '~', due.user_id) open ON open.label > :final_through
),
forgotten AS (
    DELETE FROM weekboard.placements
    WHERE user_id = :guest_id AND board_id = :board_id
      AND (SELECT NOT has_league FROM standing WHERE user_id = :guest_id)
),
started_again AS (
    INSERT INTO weekboard.placements (user_id, board_id, league)
    SELECT :guest_id, :board_id, 0 FROM standing WHERE user_id = :guest_id AND has_league
    ON CONFLICT (user_id, board_id) DO UPDATE SET league = 0, is_inherited = false
)

INSERT INTO weekboard.placements AS old (user_id, board_id, league, is_inherited)
SELECT :user_id, :board_id, :level, true FROM standing WHERE user_id = :user_id AND league < :level
ON CONFLICT (user_id, board_id) DO UPDATE SET league = greatest(old.league, excluded.league)
