-- The users of a period whose league is not the one that they have earned, in the order of their groups.
-- Whoever was placed by hand is left out.
WITH members AS MATERIALIZED (
    SELECT array_agg(user_id) AS user_ids, array_agg(league) AS levels, array_agg(placed_version) AS versions
    FROM (
        SELECT * FROM weekboard.scores
        WHERE period_id = :period_id AND first_group IS NOT NULL AND placed_version IS NOT NULL
        ORDER BY {{placed_group}}
    ) s
)
SELECT user_id, levels[turn]::integer AS stored, least(league, :top_level) AS earned,
       source_id IS NOT NULL AS has_source,
       coalesce((SELECT reopened_version FROM weekboard.period_results WHERE period_id = source_id) > versions[turn],
                false) AS predates_reopening
FROM members, weekboard._earned_leagues(:board_id, :label, user_ids)
WHERE least(league, :top_level) <> levels[turn]
ORDER BY turn
