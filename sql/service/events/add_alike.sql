-- As add_any.sql, where all events are of one kind and one day, and count in all of the batch's periods.
-- A lone event is such.
SELECT period_index, policy_number, user_id, jsonb_build_object(:kind, {{measures}}) AS tally,
       sum(amount) AS total, min(occurred_at) AS first_at
FROM (
    SELECT *, (:policy_numbers)[period_index] AS policy_number, {{day}} AS day
    FROM (SELECT *, {{each_period}} AS period_index FROM stored) hits
) counted
GROUP BY period_index, policy_number, user_id
