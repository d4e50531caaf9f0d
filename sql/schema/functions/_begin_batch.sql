-- Takes a writer's locks (see src/store/connection/locks.rs), and then checks what it planned by. A volatile function
-- reads with new snapshots, so it sees what committed before the locks were granted, which the calling
-- statement would not. `erased` says for each event whether it is to be ignored. It is empty if none is,
-- and null if the batch must not be stored.
CREATE OR REPLACE FUNCTION weekboard._begin_batch(
    known_version integer, known_timeline text, lock_timeout text, period_ids integer[],
    user_ids text[], event_ids text[], kinds text[], occurred_ats timestamptz[],
    OUT busy_periods integer[], OUT busy_users text[], OUT erased boolean[]
) LANGUAGE plpgsql VOLATILE AS $$
DECLARE
    period_id integer;
    is_current boolean;
    has_erasures boolean;
    returning_ids text[];
    unused text;
BEGIN
    busy_periods := '{}';
    busy_users := '{}';
    -- An assignment, unlike PERFORM, starts no executor.
    unused := pg_advisory_xact_lock_shared(1466262370, 0)::text || set_config('lock_timeout', lock_timeout, true);
    FOREACH period_id IN ARRAY period_ids LOOP
        IF NOT pg_try_advisory_xact_lock_shared(1466262371, period_id % 1024) THEN
            busy_periods := busy_periods || period_id;
        END IF;
    END LOOP;
    -- A lock for each user would exhaust the lock table, so a batch only looks, and only while somebody is held.
    IF NOT pg_try_advisory_xact_lock_shared(1466262370, 4) THEN
        busy_users := ARRAY(
            SELECT DISTINCT user_id FROM unnest(user_ids) AS user_id
            WHERE hashtext(user_id COLLATE "C")::oid = ANY (ARRAY(
                SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND classid = 1466262373 AND granted
                  AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))));
    END IF;
    SELECT rules_version = known_version AND weekboard._timeline() = known_timeline,
           EXISTS (SELECT FROM weekboard.erasures)
    INTO is_current, has_erasures FROM weekboard.installation;
    IF is_current IS NOT TRUE THEN
        busy_periods := '{}';
        busy_users := '{}';
    ELSIF busy_periods = '{}' AND busy_users = '{}' THEN
        erased := '{}';
        IF has_erasures THEN
            SELECT coalesce(array_agg(is_ignored IS TRUE ORDER BY number), '{}'),
                   array_agg(user_id) FILTER (WHERE hidden AND NOT is_ignored)
            INTO erased, returning_ids
            FROM unnest(user_ids, event_ids, kinds, occurred_ats)
                 WITH ORDINALITY AS e (user_id, event_id, kind, occurred_at, number)
            -- OFFSET 0 keeps this a lookup by key. As a join, it could read every erasure for each batch.
            LEFT JOIN LATERAL (
                SELECT hidden, (erased_at >= occurred_at
                                OR weekboard._event_hash(user_id, event_id, kind) = ANY (events_ahead)) IS TRUE
                               AS is_ignored
                FROM weekboard.erasures WHERE user_hash = sha256(convert_to(user_id, 'UTF8')) OFFSET 0
            ) erasure ON true;
            IF returning_ids IS NOT NULL THEN
                PERFORM weekboard._recall_hidings(returning_ids);
            END IF;
        END IF;
    END IF;
END
$$;

COMMENT ON FUNCTION weekboard._begin_batch IS 'Private to Weekboard.';
