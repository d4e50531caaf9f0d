UPDATE weekboard.scores SET excluded = true
WHERE user_id = ANY (ARRAY(SELECT user_id FROM weekboard.users WHERE hidden))
  AND period_id = ANY (:period_ids)
