-- Makes what a guest hands on from a final or sealed period the user's.
WITH
handed_on AS MATERIALIZED (
    SELECT sum(points) AS points FROM (
        SELECT own_points + carried_points AS points FROM weekboard.scores
        WHERE user_id = :guest_id AND period_id = :period_id
        UNION ALL
        SELECT points FROM weekboard.carry_transfers WHERE user_id = :guest_id AND period_id = :period_id
    ) parts
),
transferred AS (
    INSERT INTO weekboard.carry_transfers AS old (user_id, period_id, points)
    SELECT user_id, :period_id, sign * points
    FROM handed_on, (VALUES (:user_id, 1), (:guest_id, -1)) AS users (user_id, sign) WHERE points <> 0
    ON CONFLICT (user_id, period_id) DO UPDATE SET points = old.points + excluded.points
    RETURNING user_id
)

INSERT INTO weekboard.carry_queue (period_id, user_id) SELECT :period_id, user_id FROM transferred WHERE :feeds_next
