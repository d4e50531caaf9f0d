-- What a batch's new events add to each tally, whatever their kinds and periods.
SELECT period_index, policy_number, user_id, jsonb_object_agg(kind, measures) AS tally,
       sum(total) AS total, min(first_at) AS first_at
FROM (
    SELECT period_index, policy_number, user_id, kind, {{measures}} AS measures,
           sum(amount) AS total, min(occurred_at) AS first_at
    FROM (
        SELECT *, (:policy_numbers)[period_index] AS policy_number, {{day}} AS day
        FROM (
            SELECT *, unnest((:hits)[first_hit : last_hit]) AS period_index
            FROM (
                -- IN as a value is always hashed; as a join it could be planned as a quadratic loop.
                SELECT *, (user_id, event_id, kind) IN (SELECT user_id, event_id, kind FROM stored) AS is_new
                FROM (
                    -- The sub-select hides the batch's size, so that one cached plan serves all sizes.
                    SELECT unnest((SELECT :user_ids)) COLLATE "C" AS user_id,
                           unnest(:event_ids) COLLATE "C" AS event_id, unnest(:event_kinds) COLLATE "C" AS kind,
                           unnest(:amounts) AS amount, unnest(:occurred_ats) AS occurred_at,
                           unnest(:first_hits) AS first_hit, unnest(:last_hits) AS last_hit
                ) offered
                -- Keeps is_new a value, which the filter outside would turn into that join.
                OFFSET 0
            ) judged
            WHERE is_new
        ) hits
    ) counted
    GROUP BY period_index, policy_number, user_id, kind
) kinds
GROUP BY period_index, policy_number, user_id
