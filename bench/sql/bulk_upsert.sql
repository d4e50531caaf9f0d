-- The bulk upsert: as upsert.sql, with 1,000 events a statement. PostgreSQL makes them up, so none is sent or parsed.
WITH stored AS (
    INSERT INTO weekboard.events (user_id, event_id, kind, amount, occurred_at, received_at, rules_version)
    SELECT ceil(random() * {{users}})::integer::text, (random() * 1e15)::bigint::text, 'xp', 1, now(), now(), 1
    FROM generate_series(1, 1000)
    ON CONFLICT DO NOTHING
    RETURNING user_id, amount
)

INSERT INTO weekboard.scores AS old (period_id, label, total_groups, user_id, tally, own_points)
SELECT {{period}}, '{{label}}', {{groups}}, user_id,
       jsonb_build_object('xp', jsonb_build_array(count(*), sum(amount))), sum(amount)
FROM stored
GROUP BY user_id
ORDER BY user_id
ON CONFLICT (user_id, period_id) DO UPDATE
SET own_points = old.own_points + excluded.own_points,
    tally = jsonb_build_object('xp', jsonb_build_array(
        (old.tally -> 'xp' -> 0)::bigint + (excluded.tally -> 'xp' -> 0)::bigint,
        (old.tally -> 'xp' -> 1)::numeric + excluded.own_points));
