-- users/unranked_users(user_ids)
SELECT unranked.*
FROM unnest((SELECT $1)) WITH ORDINALITY AS asked (user_id, turn), LATERAL (
SELECT (SELECT profile FROM weekboard.users WHERE user_id = asked.user_id) AS profile,
       (SELECT json_agg(json_build_array(board_id, json_build_object('out_at', out_at, 'back_at', back_at)))
        FROM weekboard.opt_outs WHERE user_id = asked.user_id) AS opt_outs
) unranked
ORDER BY turn
