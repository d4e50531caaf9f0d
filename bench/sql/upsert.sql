-- The plain upsert: one event a transaction, into the ledger and the scores, under the default policy.
WITH stored AS (
    INSERT INTO weekboard.events (user_id, event_id, kind, amount, occurred_at, received_at, rules_version)
    VALUES (ceil(random() * {{users}})::integer::text, (random() * 1e15)::bigint::text, 'xp', 1, now(), now(), 1)
    ON CONFLICT DO NOTHING
    RETURNING user_id, amount
)

INSERT INTO weekboard.scores AS old (period_id, label, total_groups, user_id, tally, own_points)
SELECT {{period}}, '{{label}}', {{groups}}, user_id, jsonb_build_object('xp', jsonb_build_array(1, amount)), amount
FROM stored
ON CONFLICT (user_id, period_id) DO UPDATE
SET own_points = old.own_points + excluded.own_points,
    tally = jsonb_build_object('xp', jsonb_build_array(
        (old.tally -> 'xp' -> 0)::bigint + 1, (old.tally -> 'xp' -> 1)::numeric + excluded.own_points));
