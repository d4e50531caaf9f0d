-- Takes a guest out of a period. The user gets their carry, and a row unless they have one.
-- The caller then rescores the user.
WITH
vacated AS (DELETE FROM weekboard.scores WHERE user_id = :guest_id AND period_id = :period_id RETURNING *),
queued AS (
    INSERT INTO weekboard.carry_queue (period_id, user_id) SELECT :period_id, :guest_id WHERE :feeds_next
),
taken AS (
    INSERT INTO weekboard.scores AS old
        (user_id, period_id, label, total_groups, tally, own_points, carried_points)
    SELECT :user_id, period_id, label, total_groups, '{}', 0, carried_points FROM vacated
    ON CONFLICT (user_id, period_id) DO UPDATE SET carried_points = old.carried_points + excluded.carried_points
)

SELECT period_id, user_id, coalesce({{seat_group}}, group_id) AS group_id FROM vacated
