-- grouping/seats_of_users(user_ids, period_id, revision)
SELECT first_group, seat.total_groups, coalesce(league, 0::smallint) AS league, segment, reason, points, unranked.*
FROM weekboard.board_periods
CROSS JOIN weekboard._seats_of(id, $1) seat
CROSS JOIN LATERAL (SELECT ($1)[turn] AS user_id) asked
CROSS JOIN LATERAL (
SELECT (SELECT profile FROM weekboard.users WHERE user_id = asked.user_id) AS profile,
       (SELECT json_agg(json_build_array(board_id, json_build_object('out_at', out_at, 'back_at', back_at)))
        FROM weekboard.opt_outs WHERE user_id = asked.user_id) AS opt_outs
) unranked
WHERE id = $2 AND revision = $3
ORDER BY turn
