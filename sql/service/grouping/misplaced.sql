-- The users of a period whose league is not the one that is due to them, in the order of their groups and ids.
-- Whoever was placed by hand is left out.
WITH members AS MATERIALIZED (
    SELECT array_agg(user_id) AS user_ids, array_agg(league) AS levels, array_agg(placed_version) AS versions,
           array_agg(inherited_league) AS inherited
    FROM (
        SELECT user_id, league, placed_version, inherited_league FROM weekboard.scores
        WHERE period_id = :period_id AND first_group IS NOT NULL AND placed_version IS NOT NULL
        ORDER BY {{seat_group}}, user_id
    ) s
)
SELECT user_id, levels[turn]::integer AS stored, due, source_id IS NOT NULL AS has_source,
       coalesce((SELECT reopened_version FROM weekboard.period_results WHERE period_id = source_id) > versions[turn],
                false) AS predates_reopening
FROM members, LATERAL ({{due_leagues}}) dues,
     LATERAL (SELECT least(greatest(dues.earned, inherited[turn]), :top_level) AS due) capped
WHERE due <> levels[turn]
ORDER BY turn
