-- What group_rows.sql needs to know of the period `keys.period_id`. It has a row even if the period is gone.
SELECT board_id, ends_at,
       EXISTS (SELECT FROM weekboard.period_divisions d WHERE d.period_id = keys.period_id) AS is_divided,
       (SELECT min(user_id) IS NOT NULL FROM weekboard.opt_outs o WHERE o.board_id = p.board_id) AS has_opt_outs
FROM (SELECT keys.period_id) asked LEFT JOIN weekboard.board_periods p ON p.id = asked.period_id
