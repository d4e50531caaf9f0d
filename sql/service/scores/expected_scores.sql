-- What a period's scores should be, for a rebuild, its preview and verify.
WITH
-- Being materialized, this is planned by itself, which on Citus leaves all of it to the workers.
tallied AS MATERIALIZED ({{tallies}}),
-- A carry whose source is gone cannot be computed again, so it is kept.
carried AS (
    SELECT user_id, trunc(:carry_over::numeric * (coalesce(source.own, 0) + coalesce(points, 0)), 6)
           AS carried_points
    FROM ({{previous_points}}) source
    FULL JOIN (SELECT user_id, points FROM weekboard.carry_transfers
               WHERE period_id = :previous_id AND {{chosen_users}}) t USING (user_id)
    WHERE NOT :previous_gone AND :carry_over::numeric > 0
    UNION ALL
    SELECT user_id, carried_points FROM ({{actual_scores}}) actual WHERE :previous_gone AND :carry_over::numeric > 0
)

-- A user has a row for having an event or a carry.
SELECT user_id, tally, {{points}} AS own_points, carried_points, coalesce({{reached_at}}, :period_start) AS reached_at
FROM (
    SELECT user_id, coalesce(tally, '{}') AS tally, coalesce(carried_points, 0) AS carried_points
    FROM tallied
    FULL JOIN (SELECT * FROM carried WHERE carried_points <> 0) carry USING (user_id)
) users
