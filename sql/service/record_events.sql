-- Stores and scores a batch in one statement, and so in one transaction and one round trip.
-- Events come sorted by key and scores are written in key order, so batches cannot deadlock.
-- Arrays are wrapped in sub-selects so that one cached plan serves every size of batch.
WITH
-- Unless it gives a list of the erased events, nothing is done.
guard AS MATERIALIZED (
    SELECT * FROM weekboard._begin_batch(:rules_version, :timeline, :lock_timeout, :period_ids,
                                         :user_ids, :event_ids, :event_kinds, :occurred_ats)
),
offered AS MATERIALIZED (
    SELECT e.*, event_index IN (SELECT unnest(erased) FROM guard) AS erased
    FROM (
        SELECT unnest((SELECT :user_ids)) COLLATE "C" AS user_id,
               unnest((SELECT :event_ids)) COLLATE "C" AS event_id,
               unnest((SELECT :event_kinds)) COLLATE "C" AS kind,
               unnest((SELECT :amounts)) AS amount,
               unnest((SELECT :occurred_ats)) AS occurred_at,
               unnest((SELECT :metadata)) AS metadata,
               unnest((SELECT :late_ons)) AS late_on,
               unnest((SELECT :first_hits)) AS first_hit,
               unnest((SELECT :last_hits)) AS last_hit,
               generate_series(0, (SELECT cardinality(:user_ids) - 1)) AS event_index
        WHERE (SELECT erased IS NOT NULL FROM guard)
    ) e
),
-- The ledger's key decides what is new.
stored AS (
    INSERT INTO weekboard.events
        (user_id, event_id, kind, amount, occurred_at, metadata, late_on, received_at, rules_version)
    SELECT user_id, event_id, kind, amount, occurred_at, metadata::jsonb, late_on::integer[], :now, :rules_version
    FROM offered WHERE NOT erased
    ON CONFLICT DO NOTHING
    RETURNING user_id, event_id, kind
),
-- IN as a value is always hashed; as a join it could be planned as a quadratic loop.
judged AS MATERIALIZED (
    SELECT *, (user_id, event_id, kind) IN (SELECT * FROM stored) AS is_new FROM offered
),
-- A new event once for each period that it counts in.
counted AS (
    SELECT *, (:policy_numbers)[period_index] AS policy_number
    FROM (SELECT *, unnest((:hits)[first_hit : last_hit]) AS period_index FROM judged WHERE is_new) hits
),
added AS (
    SELECT period_index, policy_number, user_id, jsonb_object_agg(kind, measures) AS tally, min(first_at) AS first_at
    FROM (
        SELECT period_index, policy_number, user_id, kind, {{measures}} AS measures, min(occurred_at) AS first_at
        FROM counted GROUP BY period_index, policy_number, user_id, kind
    ) kinds
    GROUP BY period_index, policy_number, user_id
),
-- The tally and its points change under one row lock, so no update is lost.
scored AS (
    INSERT INTO weekboard.scores AS old
        (period_id, label, total_groups, first_group, league, placed_version, user_id, tally, own_points, reached_at)
    SELECT (:period_ids)[period_index], (:labels)[period_index], coalesce(total_groups, (:group_counts)[period_index]),
           first_group, league, placed_version, user_id, tally, {{points}},
           coalesce({{reached_at}}, (:period_starts)[period_index])
    FROM {{placing}}
    ORDER BY 1, user_id
    ON CONFLICT (user_id, period_id) DO UPDATE
    SET {{keep_previous}} excluded = false, (tally, own_points, reached_at) = (
        SELECT tally, {{points}}, coalesce({{reached_at}}, (:period_starts)[array_position(:period_ids, old.period_id)])
        FROM (
            -- A large tally is unpacked once here, and not again for each kind.
            SELECT (:policy_numbers)[array_position(:period_ids, old.period_id)] AS policy_number,
                   CASE WHEN pg_column_size(old.tally) > :largest_tally THEN weekboard._too_slow()
                        ELSE jsonb_path_query_first(old.tally, '$') END AS unpacked
            OFFSET 0 -- noqa: PRS
        ) before, LATERAL (
            SELECT unpacked || jsonb_object_agg(key, CASE WHEN had IS NULL THEN more ELSE {{merged_measures}} END)
                   AS tally
            FROM (SELECT key, value AS more, unpacked -> key AS had FROM jsonb_each(excluded.tally)) kinds
        ) merged
    )
    RETURNING period_id, user_id, {{placed_group}} AS group_id, points, reached_at, previous_points, previous_reached_at
),

changed AS MATERIALIZED (
    SELECT array_agg(period_id) AS period_ids, array_agg(user_id) AS user_ids, array_agg(group_id) AS group_ids,
           array_agg(points) AS points, array_agg(reached_at) AS reached_ats,
           array_agg(previous_points) AS previous_points, array_agg(previous_reached_at) AS previous_reached_ats
    FROM scored
),
-- These periods have handed their carry on, and the next one must take it from these users again.
queued AS (
    INSERT INTO weekboard.carry_queue (period_id, user_id)
    SELECT period_id, user_id FROM scored WHERE period_id = ANY ((SELECT :feeding_ids)::integer[])
),
-- One row tells every cache.
logged AS (
    INSERT INTO weekboard.changes (scope, period_ids, user_ids, group_ids)
    SELECT 'scores', period_ids, user_ids, CASE WHEN :divided_ids <> '{}' THEN group_ids END
    FROM changed WHERE period_ids IS NOT NULL
)
SELECT busy_periods, busy_users, erased AS ignored,
       ARRAY(SELECT event_index FROM judged WHERE NOT is_new AND NOT judged.erased) AS duplicates,
       pg_current_xact_id_if_assigned()::text AS xid, changed.*
FROM guard, changed
