-- The users who have a score and no seat in a period with waves or leagues, each with the league that they have earned.
WITH unseated AS MATERIALIZED (
    SELECT array_agg(user_id ORDER BY user_id) AS user_ids FROM weekboard.scores
    WHERE period_id = :period_id AND {{whole_period}} AND first_group IS NULL
)
SELECT user_id, least(earned, coalesce(:top_level, 0))
FROM unseated, weekboard._due_leagues(:board_id, :label, user_ids)
ORDER BY turn
