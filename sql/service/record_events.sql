-- Stores and scores a batch in one statement, and so in one transaction and one round trip.
-- Events come sorted by key and scores are written in key order, so batches cannot deadlock.
-- Arrays are wrapped in sub-selects so that one cached plan serves every size of batch.
WITH
-- Null if the rules have changed, else the locked periods. Unless it is empty, nothing is done.
guard AS MATERIALIZED (
    SELECT weekboard._hold_periods($1::integer, $3::integer[]) AS busy
),
-- Each event counts in the periods at places $16[first_hit .. last_hit] of the arrays $3 to $7.
offered AS MATERIALIZED (
    SELECT e.*,
           (SELECT EXISTS (SELECT FROM weekboard.erasures)) AND EXISTS (
               SELECT FROM weekboard.erasures
               WHERE user_hash = sha256(convert_to(e.user_id, 'UTF8')) AND erased_at >= e.occurred_at
           ) AS erased
    FROM (
        SELECT unnest((SELECT $8::text[])) COLLATE "C" AS user_id,
               unnest((SELECT $9::text[])) COLLATE "C" AS event_id,
               unnest((SELECT $10::text[])) COLLATE "C" AS kind,
               unnest((SELECT $11::bigint[])) AS amount,
               unnest((SELECT $12::timestamptz[])) AS occurred_at,
               unnest((SELECT $13::text[])) AS metadata,
               unnest((SELECT $14::integer[])) AS first_hit,
               unnest((SELECT $15::integer[])) AS last_hit,
               generate_series(0, (SELECT cardinality($8::text[]) - 1)) AS place
        WHERE (SELECT busy = '{}' FROM guard)
    ) e
),
-- The ledger's key decides what is new.
stored AS (
    INSERT INTO weekboard.events (user_id, event_id, kind, amount, occurred_at, metadata, received_at, rules_version)
    SELECT user_id, event_id, kind, amount, occurred_at, metadata::jsonb, $2::timestamptz, $1::integer
    FROM offered WHERE NOT erased
    ON CONFLICT DO NOTHING
    RETURNING user_id, event_id, kind
),
-- IN as a value is always hashed; as a join it could be planned as a quadratic loop.
judged AS MATERIALIZED (
    SELECT *, (user_id, event_id, kind) IN (SELECT * FROM stored) AS is_new FROM offered
),
-- A new event once per period that hears it. Until the insert, a period goes by its place.
heard AS (
    SELECT period_id, user_id, kind, event_id, amount, occurred_at, ($6::boolean[])[period_id] AS in_full
    FROM (SELECT *, unnest(($16::integer[])[first_hit:last_hit]) AS period_id FROM judged WHERE is_new) hits
),
-- The tally and its points change under one row lock, so no update is lost.
scored AS (
    INSERT INTO weekboard.scores AS old (period_id, label, total_groups, user_id, tally, own_points)
    SELECT ($3::integer[])[period_id], ($4::text[])[period_id], ($5::integer[])[period_id], user_id, tally,
           (SELECT {{points}} FROM (SELECT period_id AS place) period)
    FROM ({{tally}}) added
    ORDER BY 1, user_id
    ON CONFLICT (user_id, period_id) DO UPDATE SET (tally, own_points) = (
        SELECT tally, {{points}}
        FROM (
            SELECT array_position($3::integer[], old.period_id) AS place,
                   old.tally || jsonb_object_agg(key, CASE
                       WHEN had IS NULL THEN more
                       WHEN more -> 2 IS NULL THEN jsonb_build_array(
                           (had -> 0)::numeric + (more -> 0)::numeric,
                           (had -> 1)::numeric + (more -> 1)::numeric)
                       ELSE jsonb_build_array(
                           (had -> 0)::numeric + (more -> 0)::numeric,
                           (had -> 1)::numeric + (more -> 1)::numeric,
                           greatest((had -> 2)::numeric, (more -> 2)::numeric),
                           (had -> 3)::numeric + (more -> 3)::numeric,
                           greatest(had ->> 4, (more ->> 4) COLLATE "C"))
                   END) AS tally
            FROM (SELECT key, value AS more, old.tally -> key AS had FROM jsonb_each(excluded.tally)) kinds
        ) merged
    )
    RETURNING period_id, user_id
),
-- Periods in $7 have handed their carry on, and the next period must hear of these users again.
queued AS (
    INSERT INTO weekboard.carry_queue (period_id, user_id)
    SELECT period_id, user_id FROM scored WHERE period_id = ANY ((SELECT $7::integer[])::integer[])
),
-- One row tells every cache.
logged AS (
    INSERT INTO weekboard.changes (scope, period_ids, user_ids)
    SELECT 'scores', array_agg(period_id), array_agg(user_id) FROM scored HAVING count(*) > 0
)
SELECT (SELECT busy FROM guard) AS busy,
       ARRAY(SELECT place FROM judged WHERE erased) AS ignored,
       ARRAY(SELECT place FROM judged WHERE NOT is_new AND NOT erased) AS duplicates,
       pg_current_xact_id_if_assigned()::text AS xid
