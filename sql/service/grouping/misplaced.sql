-- The users of a period whose league, or its reason, is not the one that is due to them, in the order of their groups
-- and ids. Whoever was placed by hand is left out.
WITH members AS MATERIALIZED (
    SELECT array_agg(user_id) AS user_ids, array_agg(league) AS levels, array_agg(placed_version) AS versions,
           array_agg(inherited_league) AS inherited, array_agg(reason) AS reasons, array_agg(segment) AS segments
    FROM (
        SELECT user_id, league, placed_version, inherited_league, reason, segment FROM weekboard.scores
        WHERE period_id = :period_id AND first_group IS NOT NULL AND placed_version IS NOT NULL
        ORDER BY {{seat_group}}, user_id
    ) s
),
-- Unpacks the arrays once, since finding an element of a text array means reading all before it.
seats AS MATERIALIZED (
    SELECT u.* FROM members, unnest(levels, versions, inherited, reasons, segments) WITH ORDINALITY
                             AS u (stored, version, inherited, stored_reason, segment, turn)
),
dues AS MATERIALIZED (SELECT d.* FROM members, LATERAL ({{due_leagues}}) d),
-- A full join is never a nested loop, however wrong the row estimates are.
compared AS MATERIALIZED (
    SELECT turn, user_id, stored::integer, stored_reason, segment, version, source_id,
           least(greatest(earned, inherited), :top_level) AS due,
           weekboard._reason(step, has_idled, earned, inherited, false) AS due_reason
    FROM seats FULL JOIN dues USING (turn)
)

SELECT user_id, stored, due, stored_reason, due_reason, segment, source_id IS NOT NULL AS has_source,
       coalesce((SELECT reopened_version FROM weekboard.period_results WHERE period_id = source_id) > version, false)
       AS predates_reopening
FROM compared WHERE due <> stored OR due_reason <> stored_reason
ORDER BY turn
