WITH queued AS (INSERT INTO weekboard.carry_queue (period_id, user_id)
                SELECT :period_id, unnest(:user_ids) WHERE :feeds_next)
DELETE FROM weekboard.scores
WHERE period_id = :period_id AND user_id = ANY (:user_ids) AND tally = '{}' AND carried_points = 0
