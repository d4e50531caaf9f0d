-- Those of some users whose seat in a period is not in their present segment, in the order in which they are named.
-- Rows are locked in key order, as batches of events lock them, so the two cannot deadlock.
WITH movers AS MATERIALIZED (
    SELECT user_id, coalesce(league, 0)::integer AS level, present.segment, {{seat_group}} AS group_id
    FROM weekboard.scores s, weekboard._segment_of(:segment_by, user_id) present
    WHERE period_id = :period_id AND user_id = ANY (:user_ids) AND coalesce(first_group, -1) >= 0
      AND s.segment IS DISTINCT FROM present.segment
    ORDER BY user_id FOR NO KEY UPDATE OF s
)

SELECT *, NULL::text AS reason, :period_id AS period_id FROM movers ORDER BY array_position(:user_ids, user_id)
