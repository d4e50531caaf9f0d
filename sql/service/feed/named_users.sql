-- The sub-select hides the list's length from the planner, so that it caches one plan.
SELECT player, hidden IS NOT TRUE AND is_out IS NULL AS is_shown, profile
FROM unnest((SELECT :user_ids)) AS named (player)
-- OFFSET 0 keeps both lookups by key.
LEFT JOIN LATERAL (SELECT profile, hidden FROM weekboard.users WHERE user_id = player COLLATE "C" OFFSET 0) u ON true
LEFT JOIN LATERAL (
    SELECT true AS is_out FROM weekboard.opt_outs
    WHERE user_id = player COLLATE "C" AND board_id = :board_id AND back_at IS NULL OFFSET 0
) o ON true
WHERE hidden OR is_out OR profile IS NOT NULL
