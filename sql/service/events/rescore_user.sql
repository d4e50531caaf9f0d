-- Makes one user's tally and points in a period what the ledger says. With no event and no carry, they leave its
-- ranking, and keep only their row in a divided period.
WITH
tallied AS MATERIALIZED ({{tallies}}),
own AS MATERIALIZED (
    SELECT tally, {{points}} AS own_points, coalesce({{reached_at}}, :period_start) AS reached_at
    FROM (SELECT coalesce((SELECT tally FROM tallied), '{}') AS tally) found
),
removed AS (
    DELETE FROM weekboard.scores
    WHERE user_id = :user_id AND period_id = :period_id AND carried_points = 0 AND NOT :is_divided
      AND (SELECT tally = '{}' FROM own)
),
queued AS (
    INSERT INTO weekboard.carry_queue (period_id, user_id) SELECT :period_id, :user_id WHERE :feeds_next
)
-- Schema version 11 marked an empty seat as excluded.
UPDATE weekboard.scores SET tally = own.tally, own_points = own.own_points, reached_at = own.reached_at,
                            excluded = false
FROM own
WHERE user_id = :user_id AND period_id = :period_id AND (carried_points <> 0 OR own.tally <> '{}' OR :is_divided)
RETURNING {{seat_group}}
