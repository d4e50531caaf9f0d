-- events/record_events(days, day_starts, first_days, last_days, kind, period_indexes, divided_ids, period_starts, rules_version, timeline, lock_timeout, largest_tally, now, period_ids, labels, group_counts, policy_numbers, feeding_ids, user_ids, event_ids, event_kinds, amounts, occurred_ats, metadata, late_ons, first_hits, last_hits, hits)
WITH
guard AS MATERIALIZED (
    SELECT * FROM weekboard._begin_batch($9, $10, $11, $14,
                                         $19, $20, $21, $23)
),
stored AS (
    INSERT INTO weekboard.events
        (user_id, event_id, kind, amount, occurred_at, metadata, late_on, received_at, rules_version)
    SELECT user_id, event_id, kind, amount, occurred_at, metadata::jsonb, late_on::integer[], $13, $9
    FROM (
        SELECT unnest($19) AS user_id, unnest($20) AS event_id, unnest($21) AS kind,
               unnest($22) AS amount, unnest($23) AS occurred_at, unnest($24) AS metadata,
               unnest($25) AS late_on, unnest(erased) AS is_erased
        FROM guard WHERE erased IS NOT NULL
    ) offered
    WHERE is_erased IS NOT TRUE
    ON CONFLICT DO NOTHING
    RETURNING user_id, event_id, kind, amount, occurred_at
),
added AS (
SELECT period_index, policy_number, user_id, jsonb_build_object($5, jsonb_build_array(count(*), sum(amount), max(amount), coalesce(sum(round(1 + ln(amount::numeric(35, 20)), 9)) FILTER (WHERE amount >= 1), 0), max((to_char(occurred_at AT TIME ZONE 'UTC', 'YYYYMMDDHH24MISSUS') || event_id || chr(9) || amount) COLLATE "C"), min(amount), min((extract(epoch FROM occurred_at) * 1000000)::bigint), max((extract(epoch FROM occurred_at) * 1000000)::bigint), coalesce(max((extract(epoch FROM occurred_at) * 1000000)::bigint) FILTER (WHERE amount <> 0), 0), coalesce(max((extract(epoch FROM occurred_at) * 1000000)::bigint) FILTER (WHERE amount >= 1), 0), max(amount * 100000000000000000::numeric - (extract(epoch FROM occurred_at) * 1000000)::bigint), min(amount * 100000000000000000::numeric + (extract(epoch FROM occurred_at) * 1000000)::bigint))) AS tally,
       sum(amount) AS total, min(occurred_at) AS first_at
FROM (
    SELECT *, ($17)[period_index] AS policy_number, 0 AS day
    FROM (SELECT *, 1 AS period_index FROM stored) hits
) counted
GROUP BY period_index, policy_number, user_id
),
scored AS (
    INSERT INTO weekboard.scores AS old
        (period_id, label, total_groups, first_group, league, board_id, placed_version, inherited_league,
         segment, reason, user_id, tally, own_points, reached_at)
    SELECT ($14)[period_index], ($15)[period_index], coalesce(total_groups, ($16)[period_index]),
           first_group, league, board_id, placed_version, inherited_league, segment, reason, user_id, tally,
           ROUND(ROUND(0 + (CAST('2' AS numeric) * (ROUND(GREATEST(COALESCE(CAST((("tally" -> 'lap') ->> 2) AS numeric), 0), 0), 40) / (GREATEST(COALESCE(CAST((("tally" -> 'lap') ->> 2) AS numeric), 0), 0) + CAST('5' AS numeric)))), 25), 6), coalesce(CAST(GREATEST((CAST((("tally" -> 'lap') ->> 2) AS numeric) * (100000000000000000::numeric)) - CAST((("tally" -> 'lap') ->> 10) AS numeric)) AS bigint), ($8)[period_index])
    FROM (
SELECT *, NULL::integer AS first_group, NULL::integer AS total_groups, NULL::smallint AS league,
       NULL::integer AS board_id, NULL::integer AS placed_version, NULL::smallint AS inherited_league,
       NULL::text AS segment, NULL::text AS reason
FROM added
) seated
    ORDER BY 1, user_id
    ON CONFLICT (user_id, period_id) DO UPDATE
    SET  excluded = false, (tally, own_points, reached_at) = (
        SELECT tally, ROUND(ROUND(0 + (CAST('2' AS numeric) * (ROUND(GREATEST(COALESCE(CAST((("tally" -> 'lap') ->> 2) AS numeric), 0), 0), 40) / (GREATEST(COALESCE(CAST((("tally" -> 'lap') ->> 2) AS numeric), 0), 0) + CAST('5' AS numeric)))), 25), 6),
               coalesce(CAST(GREATEST((CAST((("tally" -> 'lap') ->> 2) AS numeric) * (100000000000000000::numeric)) - CAST((("tally" -> 'lap') ->> 10) AS numeric)) AS bigint), ($8)[array_position($14, old.period_id)])
        FROM (
SELECT policy_number,
       old.tally || jsonb_build_object($5, CASE WHEN had IS NULL THEN more ELSE jsonb_build_array((had -> 0)::numeric + (more -> 0)::numeric, (had -> 1)::numeric + (more -> 1)::numeric, greatest((had -> 2)::numeric, (more -> 2)::numeric), (had -> 3)::numeric + (more -> 3)::numeric, greatest(had ->> 4, (more ->> 4) COLLATE "C"), least((had -> 5)::numeric, (more -> 5)::numeric), least((had -> 6)::numeric, (more -> 6)::numeric), greatest((had -> 7)::numeric, (more -> 7)::numeric), greatest((had -> 8)::numeric, (more -> 8)::numeric), greatest((had -> 9)::numeric, (more -> 9)::numeric), greatest((had -> 10)::numeric, (more -> 10)::numeric), least((had -> 11)::numeric, (more -> 11)::numeric)) END) AS tally
FROM (
    SELECT 0 AS policy_number, CASE WHEN pg_column_size(old.tally) > $12 THEN weekboard._too_slow() ELSE old.tally END -> $5 AS had, excluded.tally -> $5 AS more,
           0::text AS day
    LIMIT ALL OFFSET 0
) kinds
OFFSET 0
) merged
    )
    RETURNING period_id, user_id, weekboard._seat_group(first_group, group_id) AS group_id, points, reached_at, previous_points, previous_reached_at
),
changed AS MATERIALIZED (
    SELECT array_agg(period_id) AS period_ids, array_agg(user_id) AS user_ids, array_agg(points) AS points,
           array_agg(group_id) AS group_ids, array_agg(reached_at) AS reached_ats, array_agg(previous_points) AS previous_points, array_agg(previous_reached_at) AS previous_reached_ats, nextval('weekboard.batch_numbers') AS batch_number
    FROM scored
),
logged AS (
    INSERT INTO weekboard.changes (scope, batch_number, period_ids, user_ids, group_ids, points, reached_ats)
    SELECT 'scores', batch_number, period_ids, user_ids, CASE WHEN $7 <> '{}' THEN group_ids END,
           points, reached_ats
    FROM changed WHERE period_ids IS NOT NULL
)
SELECT busy_periods, busy_users, erased, pg_current_xact_id_if_assigned()::text::bigint AS xid, changed.*,
       CASE WHEN (SELECT count(*) FROM stored) < cardinality($19)
            THEN ARRAY(SELECT concat_ws(chr(9), user_id, event_id, kind) FROM stored) END AS stored_keys,
       date_part('epoch', clock_timestamp() - statement_timestamp()) AS seconds
FROM guard, changed
