-- Stores and scores a batch in one statement, and so in one transaction and one round trip.
-- Events come sorted by key and scores are written in key order, so batches cannot deadlock.
-- Setting up each step costs more than running it on a few events, so slots leave out what a batch does not need.
WITH
-- Unless it says which events are of erased users, nothing is done.
guard AS MATERIALIZED (
    SELECT * FROM weekboard._begin_batch(:rules_version, :timeline, :lock_timeout, :period_ids,
                                         :user_ids, :event_ids, :event_kinds, :occurred_ats)
),
-- The ledger's key decides what is new.
stored AS (
    INSERT INTO weekboard.events
        (user_id, event_id, kind, amount, occurred_at, metadata, late_on, received_at, rules_version)
    SELECT user_id, event_id, kind, amount, occurred_at, metadata::jsonb, late_on::integer[], :now, :rules_version
    FROM (
        SELECT unnest(:user_ids) AS user_id, unnest(:event_ids) AS event_id, unnest(:event_kinds) AS kind,
               unnest(:amounts) AS amount, unnest(:occurred_ats) AS occurred_at, unnest(:metadata) AS metadata,
               unnest(:late_ons) AS late_on, unnest(erased) AS is_erased
        FROM guard WHERE erased IS NOT NULL
    ) offered
    WHERE is_erased IS NOT TRUE
    ON CONFLICT DO NOTHING
    RETURNING user_id, event_id, kind, amount, occurred_at
),
added AS ({{added}}),
-- The tally and its points change under one row lock, so no update is lost.
scored AS (
    INSERT INTO weekboard.scores AS old
        (period_id, label, total_groups, first_group, league, board_id, placed_version, inherited_league,
         segment, reason, user_id, tally, own_points, reached_at)
    SELECT (:period_ids)[period_index], (:labels)[period_index], coalesce(total_groups, (:group_counts)[period_index]),
           first_group, league, board_id, placed_version, inherited_league, segment, reason, user_id, tally,
           {{added_points}}, coalesce({{reached_at}}, (:period_starts)[period_index])
    FROM ({{seated}}) seated
    ORDER BY 1, user_id
    -- Schema version 11 marked an empty seat as excluded.
    ON CONFLICT (user_id, period_id) DO UPDATE
    SET {{keep_previous}} excluded = false, (tally, own_points, reached_at) = (
        SELECT tally, {{merged_points}},
               coalesce({{reached_at}}, (:period_starts)[array_position(:period_ids, old.period_id)])
        FROM ({{merged}}) merged
    )
    RETURNING period_id, user_id, {{seat_group}} AS group_id, points, reached_at, previous_points, previous_reached_at
),
{{queued}}
-- The number comes after the aggregates, and so after every row is locked.
changed AS MATERIALIZED (
    SELECT array_agg(period_id) AS period_ids, array_agg(user_id) AS user_ids, array_agg(points) AS points,
           {{details}}, nextval('weekboard.batch_numbers') AS batch_number
    FROM scored
),
-- One row tells every cache.
logged AS (
    INSERT INTO weekboard.changes (scope, batch_number, period_ids, user_ids, group_ids, points, reached_ats)
    SELECT 'scores', batch_number, period_ids, user_ids, CASE WHEN :divided_ids <> '{}' THEN group_ids END,
           points, reached_ats
    FROM changed WHERE period_ids IS NOT NULL
)

SELECT busy_periods, busy_users, erased, pg_current_xact_id_if_assigned()::text::bigint AS xid, changed.*,
       CASE WHEN (SELECT count(*) FROM stored) < cardinality(:user_ids)
            THEN ARRAY(SELECT concat_ws(chr(9), user_id, event_id, kind) FROM stored) END AS stored_keys,
       date_part('epoch', clock_timestamp() - statement_timestamp()) AS seconds
FROM guard, changed
