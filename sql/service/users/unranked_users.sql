-- The sub-select hides the ids from the planner, so that it caches one plan.
SELECT unranked.*
FROM unnest((SELECT :user_ids)) WITH ORDINALITY AS asked (user_id, turn), LATERAL ({{unranked}}) unranked
ORDER BY turn
