-- The users who have a score and lack their seat in a divided period, each with the seat that they have earned.
WITH unseated AS MATERIALIZED (
    SELECT array_agg(user_id ORDER BY user_id) AS user_ids FROM weekboard.scores s
    WHERE period_id = :period_id AND {{whole_period}} AND first_group IS NULL
      AND (SELECT true FROM weekboard._opted_out o WHERE o.period_id = :period_id AND o.user_id = s.user_id) IS NULL
)
SELECT user_id, least(earned, coalesce(:top_level, 0)) AS level, segment, NULL::text AS reason
FROM unseated, weekboard._due_leagues(:board_id, :label, :idleness, user_ids),
     weekboard._segment_of(:segment_by, user_id)
ORDER BY turn
