-- Whether any of some users has a score in a period, or a carry that a merge gave them there.
SELECT EXISTS (SELECT FROM weekboard.scores WHERE user_id = ANY (:user_ids) AND period_id = :period_id)
    OR EXISTS (SELECT FROM weekboard.carry_transfers WHERE user_id = ANY (:user_ids) AND period_id = :period_id)
