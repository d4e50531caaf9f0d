WITH left_out AS (
    UPDATE weekboard.scores SET excluded = true
    WHERE user_id = ANY (ARRAY(SELECT user_id FROM weekboard.users WHERE hidden))
      AND period_id = ANY (:period_ids)
    RETURNING user_id, period_id
)

INSERT INTO weekboard.exclusions (user_id, period_id) SELECT * FROM left_out ON CONFLICT DO NOTHING
