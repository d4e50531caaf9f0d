-- Makes one user's tally and points in a period what the ledger says. With no event and no carry, they leave it.
WITH
own AS MATERIALIZED (
    SELECT tally, {{points}} AS own_points
    FROM (
        SELECT coalesce(jsonb_object_agg(kind, measures), '{}') AS tally
        FROM (
            SELECT kind, {{measures}} AS measures FROM weekboard.events
            WHERE user_id = :user_id AND {{counted}} GROUP BY kind
        ) kinds
    ) tallied
),
removed AS (
    DELETE FROM weekboard.scores
    WHERE user_id = :user_id AND period_id = :period_id AND carried_points = 0 AND (SELECT tally = '{}' FROM own)
),
queued AS (
    INSERT INTO weekboard.carry_queue (period_id, user_id) SELECT :period_id, :user_id WHERE :feeds_next
)
UPDATE weekboard.scores SET tally = own.tally, own_points = own.own_points
FROM own
WHERE user_id = :user_id AND period_id = :period_id AND (carried_points <> 0 OR own.tally <> '{}')
