-- Both have an index of their own, far smaller than that of all users. Sub-selects let one plan be cached.
SELECT user_id FROM weekboard.users WHERE hidden AND user_id = ANY ((SELECT :user_ids)::text[])
UNION ALL
SELECT user_id FROM weekboard.opt_outs
WHERE board_id = :board_id AND back_at IS NULL AND user_id = ANY ((SELECT :user_ids)::text[])
