-- Puts users on seats that have been given out already. A league that they did not earn counts as a placement.
UPDATE weekboard.scores s
SET first_group = g.first_group, total_groups = g.total_groups, segment = g.segment,
    (league, board_id, placed_version, inherited_league, reason) = (
        SELECT g.league, :board_id, coalesce(s.placed_version, CASE WHEN is_earned THEN rules_version END),
               s.inherited_league, coalesce(s.reason, seats.reason)
        FROM weekboard.installation WHERE :top_level IS NOT NULL)
FROM unnest(:user_ids, :first_groups, :are_earned, :reasons) AS seats (user_id, first_group, is_earned, reason)
JOIN weekboard.group_ranges g ON g.period_id = :period_id AND g.first_group = seats.first_group
WHERE s.user_id = seats.user_id AND s.period_id = :period_id
