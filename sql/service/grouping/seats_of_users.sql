-- In the order of the users. There is no row if the period has been revised.
SELECT first_group, seat.total_groups, coalesce(league, 0::smallint) AS league, segment, reason, points, unranked.*
FROM weekboard.board_periods
CROSS JOIN weekboard._seats_of(id, :user_ids) seat
CROSS JOIN LATERAL (SELECT (:user_ids)[turn] AS user_id) asked
CROSS JOIN LATERAL ({{unranked}}) unranked
WHERE id = :period_id AND revision = :revision
ORDER BY turn
