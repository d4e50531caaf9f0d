-- Baselines T and B: the ledger insert and score upsert alone, for :events events a transaction.
-- The merge is the one in sql/service/record_events.sql, under the default policy.
WITH stored AS (
    INSERT INTO weekboard.events (user_id, event_id, kind, amount, occurred_at, received_at, rules_version)
    SELECT ceil(random() * :users::integer)::integer::text, (random() * 1e15)::bigint::text, 'xp', 1, now(), now(), 1
    FROM generate_series(1, :events::integer)
    ORDER BY 1
    ON CONFLICT DO NOTHING
    RETURNING user_id, kind, amount
)

INSERT INTO weekboard.scores AS old (period_id, label, total_groups, user_id, tally, own_points)
SELECT
    :period::integer, :label::text, :groups::integer, user_id,
    jsonb_build_object(kind, jsonb_build_array(count(*), sum(amount))), sum(amount)
FROM stored
GROUP BY user_id, kind
ORDER BY user_id
ON CONFLICT (user_id, period_id) DO UPDATE SET (tally, own_points) = (
    SELECT tally, round((SELECT sum((value -> 1)::numeric) FROM jsonb_each(tally)), 6)
    FROM (
        SELECT old.tally || jsonb_object_agg(key, jsonb_build_array(
            (had -> 0)::numeric + (more -> 0)::numeric, (had -> 1)::numeric + (more -> 1)::numeric
        )) AS tally
        FROM (SELECT key, value AS more, old.tally -> key AS had FROM jsonb_each(excluded.tally)) AS kinds
    ) AS merged
);
