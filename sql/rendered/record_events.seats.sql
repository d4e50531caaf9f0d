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
SELECT period_index, policy_number, user_id, jsonb_build_object($5, jsonb_build_array(count(*), sum(amount))) AS tally,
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
           total, coalesce(NULL::bigint, ($8)[period_index])
    FROM (
SELECT * FROM added FULL JOIN (
    SELECT period_index, seats.user_id COLLATE "C" AS user_id, first_group, total_groups, league, board_id,
           placed_version, inherited_league, segment, reason
    FROM (
        SELECT period_index, array_agg(user_id ORDER BY first_at, user_id) AS user_ids
        FROM added WHERE ($14)[period_index] = ANY ($7)
        GROUP BY period_index ORDER BY ($14)[period_index]
    ) arrivals, weekboard._take_seats(($14)[period_index], user_ids) seats
) seats USING (period_index, user_id)
) seated
    ORDER BY 1, user_id
    ON CONFLICT (user_id, period_id) DO UPDATE
    SET  excluded = false, (tally, own_points, reached_at) = (
        SELECT tally, old.own_points + excluded.own_points,
               coalesce(NULL::bigint, ($8)[array_position($14, old.period_id)])
        FROM (
SELECT policy_number,
       old.tally || jsonb_build_object($5, CASE WHEN had IS NULL THEN more ELSE jsonb_build_array((had -> 0)::numeric + (more -> 0)::numeric, (had -> 1)::numeric + (more -> 1)::numeric) END) AS tally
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
