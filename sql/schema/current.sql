-- The whole schema, as pg_dump writes it. Nothing installs this file: a test keeps it equal to what is installed.
SET check_function_bodies = false;

CREATE SCHEMA weekboard;

CREATE FUNCTION weekboard._after_idleness(league integer, idle_since timestamp with time zone, idleness jsonb) RETURNS integer
    LANGUAGE plpgsql STABLE PARALLEL SAFE
    AS $$
DECLARE
    steps integer := 0;
BEGIN
    WHILE league - steps > (idleness -> 'floor')::integer
          AND idle_since <= (idleness -> 'marks' ->> steps)::timestamptz LOOP
        steps := steps + 1;
    END LOOP;
    RETURN league - steps;
END
$$;

COMMENT ON FUNCTION weekboard._after_idleness(league integer, idle_since timestamp with time zone, idleness jsonb) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._begin_batch(known_version integer, known_timeline text, lock_timeout text, period_ids integer[], user_ids text[], event_ids text[], kinds text[], occurred_ats timestamp with time zone[], OUT busy_periods integer[], OUT busy_users text[], OUT erased boolean[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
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

COMMENT ON FUNCTION weekboard._begin_batch(known_version integer, known_timeline text, lock_timeout text, period_ids integer[], user_ids text[], event_ids text[], kinds text[], occurred_ats timestamp with time zone[], OUT busy_periods integer[], OUT busy_users text[], OUT erased boolean[]) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._cut_off_step(period integer, seat_group integer, points double precision, reached_at bigint) RETURNS TABLE(step integer)
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$
    SELECT CASE WHEN own <= last_promoted THEN 1 WHEN own >= first_demoted THEN -1 ELSE 0 END
    FROM (SELECT *, ARRAY[points * sign, coalesce(reached_at, 0)] AS own FROM weekboard.cut_offs) c
    WHERE period_id = period AND group_id = seat_group
      AND revision = (SELECT revision FROM weekboard.board_periods WHERE id = period)
      AND (reached_at IS NOT NULL AND own IN (last_promoted, first_demoted)) IS NOT TRUE
$$;

COMMENT ON FUNCTION weekboard._cut_off_step(period integer, seat_group integer, points double precision, reached_at bigint) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._due_leagues(board integer, before_label text, idleness jsonb, user_ids text[]) RETURNS TABLE(user_id text, turn bigint, league integer, reason text, earned integer, step integer, has_idled boolean, back_at timestamp with time zone, source_id integer, placed smallint, is_by_hand boolean)
    LANGUAGE sql STABLE
    AS $$
    WITH
    seats AS MATERIALIZED (
        SELECT u.user_id, u.turn, s.period_id, s.group_id, s.league,
               -- An opt-out may have kept them out of the ranking.
               CASE WHEN is_ranked AND (SELECT true FROM weekboard.opt_outs o
                                        WHERE board_id = board AND o.user_id = u.user_id COLLATE "C" LIMIT 1) IS NULL
                    THEN (SELECT step FROM weekboard._cut_off_step(s.period_id, s.group_id, points, reached_at))
               END AS step
        FROM unnest(user_ids) WITH ORDINALITY AS u (user_id, turn)
        LEFT JOIN weekboard._last_seat(board, before_label, u.user_id) s ON true
    ),
    last_seats AS (
        SELECT user_id, turn, period_id, league, step FROM seats WHERE step IS NOT NULL OR period_id IS NULL
        UNION ALL
        SELECT ranked.* FROM (
            SELECT array_agg(user_id), array_agg(turn), array_agg(period_id), array_agg(group_id), array_agg(league)
            FROM seats WHERE step IS NULL AND period_id IS NOT NULL HAVING count(*) > 0
        ) AS rest (user_ids, turns, period_ids, group_ids, leagues),
        weekboard._ranked_steps(rest.user_ids, turns, period_ids, group_ids, leagues) ranked
    ),
    outcomes AS MATERIALIZED (
        SELECT s.user_id, s.turn, s.period_id AS source_id,
               coalesce(s.league, retained.league - retained.step, 0) AS last_league,
               coalesce(s.step, retained.step) AS step,
               CASE WHEN idleness IS NOT NULL THEN coalesce(
                   (SELECT ends_at FROM weekboard.board_periods WHERE id = s.period_id), retained.idle_since)
               END AS idle_since,
               (SELECT max(coalesce(o.back_at, 'infinity')) FROM weekboard.opt_outs o
                WHERE board_id = board AND o.user_id = s.user_id COLLATE "C"
                  AND out_at < (idleness ->> 'ends_at')::timestamptz AND idleness IS NOT NULL
                  AND last_seated_in < before_label COLLATE "C") AS back_at
        FROM last_seats s
        LEFT JOIN LATERAL (
            SELECT * FROM weekboard.retained_leagues r
            WHERE s.period_id IS NULL AND r.user_id = s.user_id COLLATE "C" AND board_id = board
            -- Keeps this a lookup by key, like the next.
            OFFSET 0
        ) retained ON true
    ),
    earnings AS MATERIALIZED (
        SELECT *, CASE WHEN idle_since IS NULL THEN outcome
                       ELSE weekboard._after_idleness(outcome, greatest(idle_since, back_at), idleness) END AS earned
        FROM (SELECT *, last_league + coalesce(step, 0) AS outcome FROM outcomes) o
    )
    SELECT user_id, turn, CASE WHEN is_by_hand THEN placed ELSE greatest(earned, placed) END,
           weekboard._reason(step, earned < outcome, earned, placed, is_by_hand), earned, step, earned < outcome,
           back_at, source_id, placed, is_by_hand IS TRUE
    FROM earnings
    LEFT JOIN LATERAL (
        SELECT league AS placed, NOT is_inherited AS is_by_hand FROM weekboard.placements p
        WHERE p.user_id = earnings.user_id COLLATE "C" AND board_id = board
          -- It is for the user's next seat, and not for one in their past.
          AND (SELECT label > before_label COLLATE "C" FROM weekboard._last_seat(board, '~', p.user_id)) IS NOT TRUE
        -- Keeps this a lookup by key. As a join, it could read all of a board's placements for one user.
        OFFSET 0
    ) placement ON true
$$;

COMMENT ON FUNCTION weekboard._due_leagues(board integer, before_label text, idleness jsonb, user_ids text[]) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._event_hash(user_id text, event_id text, kind text) RETURNS bytea
    LANGUAGE sql STABLE
    RETURN sha256(convert_to(((((user_id || chr(9)) || event_id) || chr(9)) || kind), 'UTF8'::name));

COMMENT ON FUNCTION weekboard._event_hash(user_id text, event_id text, kind text) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._finish_commits() RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF has_function_privilege(to_regprocedure('pg_catalog.recover_prepared_transactions()'), 'EXECUTE')
       AND NOT pg_is_in_recovery() THEN
        PERFORM pg_catalog.recover_prepared_transactions();
        -- Rolls back only its lock, which would keep all other recovery waiting until the caller commits.
        RAISE raise_exception;
    END IF;
EXCEPTION WHEN raise_exception THEN
    RETURN;
END
$$;

COMMENT ON FUNCTION weekboard._finish_commits() IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._group_in(board text, period text, user_id text) RETURNS integer
    LANGUAGE sql STABLE SECURITY DEFINER PARALLEL SAFE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
    SELECT CASE WHEN d.period_id IS NULL THEN weekboard.group_of($3, p.label, p.total_groups)
                ELSE (SELECT first_group + weekboard.group_of($3, p.label, total_groups)
                      FROM weekboard._seats_of(p.id, ARRAY[$3])) END
    FROM weekboard._boards b
    JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label = $2 COLLATE "C"
    LEFT JOIN weekboard.period_divisions d ON d.period_id = p.id
    WHERE b.name = $1 COLLATE "C"
$_$;

COMMENT ON FUNCTION weekboard._group_in(board text, period text, user_id text) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._is_out(out_at timestamp with time zone, back_at timestamp with time zone, ends_at timestamp with time zone) RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN ((out_at < COALESCE(ends_at, 'infinity'::timestamp with time zone)) AND (COALESCE(ends_at, 'infinity'::timestamp with time zone) <= COALESCE(back_at, 'infinity'::timestamp with time zone)));

COMMENT ON FUNCTION weekboard._is_out(out_at timestamp with time zone, back_at timestamp with time zone, ends_at timestamp with time zone) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._is_ranked(excluded boolean, points double precision, tally jsonb) RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN ((NOT excluded) AND ((points <> (0)::double precision) OR (tally <> '{}'::jsonb)));

COMMENT ON FUNCTION weekboard._is_ranked(excluded boolean, points double precision, tally jsonb) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._last_seat(board integer, before_label text, player text) RETURNS TABLE(period_id integer, label text, group_id integer, league smallint, points double precision, reached_at bigint, is_ranked boolean)
    LANGUAGE sql STABLE
    AS $$
    (
        SELECT period_id, label, weekboard._seat_group(first_group, group_id), league, points, reached_at,
               weekboard._is_ranked(excluded, points, tally)
        FROM weekboard.scores
        WHERE user_id = player COLLATE "C" AND board_id = board AND league IS NOT NULL
          AND label < before_label COLLATE "C"
          AND (SELECT p.board_id FROM weekboard.board_periods p WHERE id = period_id) = board
        ORDER BY label DESC LIMIT 1
    )
    UNION ALL
    (
        -- The rows of an earlier release name no board until they are mended.
        SELECT period_id, label, weekboard._seat_group(first_group, group_id), league, points, reached_at,
               weekboard._is_ranked(excluded, points, tally)
        FROM weekboard.scores
        WHERE EXISTS (SELECT FROM weekboard.unmended_periods)
          AND user_id = player COLLATE "C" AND board_id IS NULL AND league IS NOT NULL
          AND label < before_label COLLATE "C"
          AND (SELECT p.board_id FROM weekboard.board_periods p WHERE id = period_id) = board
        ORDER BY label DESC LIMIT 1
    )
    ORDER BY label DESC LIMIT 1
$$;

COMMENT ON FUNCTION weekboard._last_seat(board integer, before_label text, player text) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._next_seats(period integer, levels integer[], segments text[]) RETURNS TABLE(turn bigint, first_group integer, total_groups integer)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_column
DECLARE
    wave_groups integer;
    wave_seats bigint;
BEGIN
    SELECT coalesce(groups_per_wave, 1), coalesce(groups_per_wave::bigint * group_size, 1::bigint << 40)
    INTO wave_groups, wave_seats FROM weekboard.period_divisions WHERE period_id = period FOR NO KEY UPDATE;
    RETURN QUERY
    WITH queues AS (
        SELECT level, segment COLLATE "C" AS segment, array_agg(turn ORDER BY turn) AS turns
        FROM unnest(levels, segments) WITH ORDINALITY AS u (level, segment, turn)
        GROUP BY 1, 2
    ),
    numbered AS (
        SELECT turn, level, queues.segment, open.first_group, open.total_groups,
               coalesce(open.seats, wave_seats) + number - 1 AS seat
        FROM queues
        LEFT JOIN LATERAL (
            -- With "=", the planner may walk back through every league's waves by the primary key.
            SELECT * FROM weekboard.group_ranges g
            WHERE period_id = period AND coalesce(g.segment, '') = coalesce(queues.segment, '')
              AND league BETWEEN level AND level
            ORDER BY league DESC, first_group DESC LIMIT 1
        ) open ON true
        CROSS JOIN unnest(turns) WITH ORDINALITY AS queued (turn, number)
    ),
    waves AS MATERIALIZED (
        SELECT level, segment, array_agg(turn) AS turns, (max(seat) % wave_seats + 1)::integer AS seats,
               CASE WHEN seat / wave_seats = 0 THEN min(total_groups) ELSE wave_groups END AS total_groups,
               CASE WHEN seat / wave_seats = 0 THEN min(first_group)
               ELSE coalesce((SELECT first_group + total_groups FROM weekboard.group_ranges WHERE period_id = period
                              ORDER BY first_group DESC LIMIT 1), 0)
                    + wave_groups * (count(*) FILTER (WHERE seat / wave_seats > 0) OVER (ORDER BY min(turn)) - 1)
               END::integer AS first_group
        FROM numbered GROUP BY level, segment, seat / wave_seats
    ),
    counted AS (
        INSERT INTO weekboard.group_ranges (period_id, first_group, total_groups, league, segment, seats)
        SELECT period, first_group, total_groups, level, segment, seats FROM waves
        ON CONFLICT (period_id, first_group) DO UPDATE SET seats = excluded.seats
    )
    SELECT unnest(turns), first_group, total_groups FROM waves;
END
$$;

COMMENT ON FUNCTION weekboard._next_seats(period integer, levels integer[], segments text[]) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._ranked_steps(user_ids text[], turns bigint[], period_ids integer[], group_ids integer[], leagues smallint[]) RETURNS TABLE(user_id text, turn bigint, period_id integer, league smallint, step integer)
    LANGUAGE plpgsql STABLE ROWS 10 PARALLEL SAFE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH sources AS MATERIALIZED (
        SELECT period_id, group_id, league, array_agg(user_id) AS members, array_agg(turn) AS their_turns
        FROM unnest(user_ids, turns, period_ids, group_ids, leagues) AS u (user_id, turn, period_id, group_id, league)
        GROUP BY 1, 2, 3
    )
    SELECT u.user_id, u.turn, period_id, league,
           coalesce(steps[array_position(movers, u.user_id COLLATE "C")],
                    weekboard._unranked_step(period_id, u.user_id), 0)
    FROM sources
    CROSS JOIN LATERAL (
        SELECT array_agg(r.user_id) AS movers, array_agg(r.step) AS steps FROM weekboard._ranks r
        WHERE r.period_id = sources.period_id AND r.group_id = sources.group_id AND r.user_id = ANY (members)
    ) moves
    CROSS JOIN unnest(members, their_turns) AS u (user_id, turn);
END
$$;

COMMENT ON FUNCTION weekboard._ranked_steps(user_ids text[], turns bigint[], period_ids integer[], group_ids integer[], leagues smallint[]) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._reason(step integer, has_idled boolean, earned integer, placed smallint, is_by_hand boolean) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN is_by_hand THEN 'placed'::text WHEN (placed > earned) THEN 'merged'::text WHEN has_idled THEN 'idle'::text ELSE COALESCE((ARRAY['demoted'::text, 'stayed'::text, 'promoted'::text])[(step + 2)], 'new'::text) END;

COMMENT ON FUNCTION weekboard._reason(step integer, has_idled boolean, earned integer, placed smallint, is_by_hand boolean) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._recall_hidings(user_ids text[]) RETURNS void
    LANGUAGE sql
    AS $$
    WITH recalled AS (
        UPDATE weekboard.erasures SET hidden = false FROM unnest(user_ids) AS user_id
        WHERE user_hash = sha256(convert_to(user_id, 'UTF8')) AND hidden RETURNING user_id
    )
    INSERT INTO weekboard.users (user_id, hidden) SELECT user_id, true FROM recalled
    ON CONFLICT (user_id) DO UPDATE SET hidden = true
$$;

COMMENT ON FUNCTION weekboard._recall_hidings(user_ids text[]) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._seat_group(first_group integer, group_id integer) RETURNS integer
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (first_group + COALESCE(group_id, 0));

COMMENT ON FUNCTION weekboard._seat_group(first_group integer, group_id integer) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._seats_of(period integer, user_ids text[]) RETURNS TABLE(turn bigint, first_group integer, total_groups integer, league smallint, segment text, reason text, points double precision)
    LANGUAGE plpgsql STABLE ROWS 10 PARALLEL SAFE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_column
DECLARE
    rules record;
    unseated text[];
    turns bigint[];
    their_points double precision[];
    levels smallint[];
    reasons text[];
BEGIN
    FOR turn, first_group, total_groups, league, segment, reason, points IN
        SELECT turn, first_group, total_groups, coalesce(league, 0::smallint), segment, reason, points
        FROM unnest(user_ids) WITH ORDINALITY AS asked (u, turn)
        -- OFFSET 0 keeps this a lookup by key.
        LEFT JOIN LATERAL (
            SELECT * FROM weekboard.scores WHERE user_id = u COLLATE "C" AND period_id = period OFFSET 0
        ) s ON true
    LOOP
        IF first_group IS NOT NULL THEN
            RETURN NEXT;
        ELSE
            unseated := array_append(unseated, user_ids[turn]);
            turns := array_append(turns, turn);
            their_points := array_append(their_points, points);
        END IF;
    END LOOP;
    IF unseated IS NULL THEN
        RETURN;
    END IF;

    SELECT board_id, label, groups_per_wave, segment_by, idleness, jsonb_array_length(leagues) - 1 AS top INTO rules
    FROM weekboard.board_periods JOIN weekboard.period_divisions ON period_id = id WHERE id = period;
    IF rules.top > 0 THEN
        SELECT array_agg(least(league, rules.top) ORDER BY turn), array_agg(reason ORDER BY turn) INTO levels, reasons
        FROM weekboard._due_leagues(rules.board_id, rules.label, rules.idleness, unseated);
    END IF;
    IF rules.groups_per_wave IS NOT NULL THEN
        RETURN QUERY
        SELECT unnest(turns), NULL::integer, NULL::integer, unnest(levels), NULL, unnest(reasons), unnest(their_points);
        RETURN;
    END IF;
    RETURN QUERY
    SELECT turn, g.first_group, g.total_groups, level, own.segment COLLATE "default", reason, points
    FROM unnest(unseated, turns, levels, reasons, their_points) AS asked (u, turn, level, reason, points)
    CROSS JOIN weekboard._segment_of(rules.segment_by, u) own
    LEFT JOIN LATERAL (
        SELECT * FROM weekboard.group_ranges
        WHERE period_id = period AND coalesce(segment, '') = coalesce(own.segment, '') AND league = coalesce(level, 0)
        LIMIT 1
    ) g ON true;
END
$$;

COMMENT ON FUNCTION weekboard._seats_of(period integer, user_ids text[]) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._segment_of(segment_by text, player text) RETURNS TABLE(segment text)
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$
    SELECT (SELECT attributes ->> segment_by FROM weekboard.users
            WHERE segment_by IS NOT NULL AND user_id = player COLLATE "C") COLLATE "C"
    -- Has it looked up once, however often the caller reads it.
    LIMIT ALL OFFSET 0
$$;

COMMENT ON FUNCTION weekboard._segment_of(segment_by text, player text) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._sign(settings jsonb) RETURNS double precision
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN ((settings ->> 'order'::text) = 'asc'::text) THEN 1 ELSE '-1'::integer END;

COMMENT ON FUNCTION weekboard._sign(settings jsonb) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._step(league jsonb, group_size integer, players bigint, rank bigint, points double precision, sign double precision) RETURNS integer
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN (league IS NULL) THEN NULL::integer WHEN (points < ((league -> 'stay_min'::text))::double precision) THEN '-1'::integer WHEN ((rank <= ((((((league -> 'promote'::text))::bigint * players) + group_size) - 1) / group_size)) AND ((points > (0)::double precision) OR (sign > (0)::double precision)) AND ((points < ((league -> 'promote_min'::text))::double precision) IS NOT TRUE)) THEN 1 WHEN (rank > (players - ((((league -> 'demote'::text))::bigint * players) / group_size))) THEN '-1'::integer ELSE 0 END;

COMMENT ON FUNCTION weekboard._step(league jsonb, group_size integer, players bigint, rank bigint, points double precision, sign double precision) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._step_without_rank(league jsonb, is_hidden boolean, board integer, label text, ends_at timestamp with time zone, player text) RETURNS integer
    LANGUAGE plpgsql STABLE PARALLEL SAFE
    AS $$
BEGIN
    RETURN CASE WHEN is_hidden THEN 0 ELSE coalesce(
        -- A provisional seat may since have moved to a league that nobody leaves downward.
        (SELECT CASE WHEN demoted_in = label COLLATE "C" AND (league ? 'stay_min' OR league -> 'demote' > '0')
                     THEN -1 ELSE 0 END
         FROM weekboard.opt_outs
         WHERE board_id = board AND user_id = player COLLATE "C" AND weekboard._is_out(out_at, back_at, ends_at)),
        weekboard._step(league, NULL, NULL, NULL, 0, -1)) END;
END
$$;

COMMENT ON FUNCTION weekboard._step_without_rank(league jsonb, is_hidden boolean, board integer, label text, ends_at timestamp with time zone, player text) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._take_seats(period integer, user_ids text[]) RETURNS TABLE(user_id text, first_group integer, total_groups integer, league smallint, board_id integer, placed_version integer, inherited_league smallint, segment text, reason text)
    LANGUAGE plpgsql ROWS 10
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_column
DECLARE
    rules record;
    opted_out text[];
    levels integer[];
    reasons text[];
    placed_levels smallint[];
    by_hand boolean[];
    segments text[];
BEGIN
    user_ids := ARRAY(SELECT u FROM unnest(user_ids) AS u
                      WHERE (SELECT true FROM weekboard.scores WHERE user_id = u AND period_id = period) IS NULL);
    IF user_ids = '{}' THEN
        RETURN;
    END IF;

    SELECT board_id, label, segment_by, idleness, jsonb_array_length(leagues) - 1 AS top,
           (SELECT rules_version FROM weekboard.installation) AS version,
           EXISTS (SELECT FROM weekboard.opt_outs o WHERE o.board_id = p.board_id) AS has_opt_outs
    INTO rules FROM weekboard.board_periods p JOIN weekboard.period_divisions ON period_id = id WHERE id = period;
    IF rules.has_opt_outs THEN
        SELECT array_agg(u) FILTER (WHERE is_out), array_agg(u) FILTER (WHERE is_out IS NULL) INTO opted_out, user_ids
        FROM unnest(user_ids) AS u
        LEFT JOIN LATERAL (
            SELECT true AS is_out FROM weekboard._opted_out WHERE period_id = period AND user_id = u LIMIT 1
        ) o ON true;
        RETURN QUERY
        SELECT unnest(opted_out), NULL::integer, 1, NULL::smallint, NULL::integer, NULL::integer, NULL::smallint,
               NULL::text, NULL::text;
    END IF;
    -- The slow part comes before the lock, so that writers do it side by side.
    IF rules.top IS NOT NULL THEN
        SELECT array_agg(least(league, rules.top) ORDER BY turn), array_agg(reason ORDER BY turn),
               array_agg(placed ORDER BY turn), array_agg(is_by_hand ORDER BY turn)
        INTO levels, reasons, placed_levels, by_hand
        FROM weekboard._due_leagues(rules.board_id, rules.label, rules.idleness, user_ids);
    END IF;
    IF rules.segment_by IS NOT NULL THEN
        segments := ARRAY(SELECT segment FROM unnest(user_ids) AS u, weekboard._segment_of(rules.segment_by, u));
    END IF;

    PERFORM FROM weekboard.period_divisions WHERE period_id = period FOR NO KEY UPDATE;
    -- Another batch may have seated some of them meanwhile.
    SELECT array_agg(u), array_agg(coalesce(level, 0)), array_agg(reason), array_agg(placed), array_agg(is_by_hand),
           array_agg(segment)
    INTO user_ids, levels, reasons, placed_levels, by_hand, segments
    FROM unnest(user_ids, levels, reasons, placed_levels, by_hand, segments)
         AS newcomers (u, level, reason, placed, is_by_hand, segment)
    WHERE (SELECT true FROM weekboard.scores WHERE user_id = u AND period_id = period) IS NULL;
    IF 0 <= ANY (placed_levels) THEN
        DELETE FROM weekboard.placements USING unnest(user_ids, placed_levels) AS used (u, placed)
        WHERE user_id = u AND board_id = rules.board_id AND league = placed;
    END IF;

    RETURN QUERY
    SELECT u, seats.first_group, seats.total_groups, CASE WHEN rules.top IS NOT NULL THEN level END::smallint,
           CASE WHEN rules.top IS NOT NULL THEN rules.board_id END, CASE WHEN NOT is_by_hand THEN rules.version END,
           placed, segment, reason
    FROM weekboard._next_seats(period, levels, segments) seats
    FULL JOIN unnest(user_ids, levels, reasons, placed_levels, by_hand, segments) WITH ORDINALITY
         AS newcomers (u, level, reason, placed, is_by_hand, segment, turn) USING (turn);
END
$$;

COMMENT ON FUNCTION weekboard._take_seats(period integer, user_ids text[]) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._tiebreak(reached_at bigint, user_id text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN COALESCE((lpad(to_hex(reached_at), 16, '0'::text) || user_id), ''::text);

COMMENT ON FUNCTION weekboard._tiebreak(reached_at bigint, user_id text) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._timeline() RETURNS text
    LANGUAGE sql STABLE
    AS $$
    SELECT left(md5(concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()),
        pg_relation_filenode(to_regclass('weekboard.installation')), to_regclass('weekboard.scores_by_group')::oid,
        to_regclass('weekboard.users_pkey')::oid, to_regclass('weekboard.period_opens_once')::oid)), 16)
$$;

COMMENT ON FUNCTION weekboard._timeline() IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._too_slow() RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE 'a tally is too large for the quick writers' USING ERRCODE = 'lock_not_available';
END
$$;

COMMENT ON FUNCTION weekboard._too_slow() IS 'Private to Weekboard.';

CREATE FUNCTION weekboard._unranked_step(period integer, player text) RETURNS integer
    LANGUAGE plpgsql STABLE PARALLEL SAFE
    AS $$
BEGIN
    RETURN (
        SELECT weekboard._step_without_rank(
            d.leagues -> s.league,
            CASE WHEN EXISTS (SELECT FROM weekboard.period_results WHERE period_id = period) THEN s.excluded
                 ELSE EXISTS (SELECT FROM weekboard.users WHERE user_id = player COLLATE "C" AND hidden) END,
            p.board_id, p.label, p.ends_at, player)
        FROM weekboard.scores s, weekboard.board_periods p, weekboard.period_divisions d
        WHERE s.user_id = player COLLATE "C" AND s.period_id = period AND s.league IS NOT NULL
          AND p.id = period AND d.period_id = period);
END
$$;

COMMENT ON FUNCTION weekboard._unranked_step(period integer, player text) IS 'Private to Weekboard.';

CREATE FUNCTION weekboard.group_of(user_id text, label text, n integer) RETURNS integer
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN ((((('x'::text || "left"(md5(((user_id || ':'::text) || label)), 13)))::bit(52))::bigint % (n)::bigint))::integer;

COMMENT ON FUNCTION weekboard.group_of(user_id text, label text, n integer) IS 'The group of a user among n groups, in the period with this label.';

CREATE TABLE weekboard.board_periods (
    id integer NOT NULL,
    board_id integer NOT NULL,
    label text NOT NULL COLLATE pg_catalog."C",
    previous_label text COLLATE pg_catalog."C",
    next_label text COLLATE pg_catalog."C",
    starts_at timestamp with time zone,
    ends_at timestamp with time zone,
    total_groups integer NOT NULL,
    split_size integer,
    policy jsonb NOT NULL,
    carry_over numeric NOT NULL,
    first_version integer NOT NULL,
    revision integer DEFAULT 0 NOT NULL,
    feeds_next boolean DEFAULT false NOT NULL,
    backlog_queued boolean DEFAULT false NOT NULL,
    predates_carry boolean DEFAULT false NOT NULL,
    filter jsonb NOT NULL,
    ties text DEFAULT 'shared'::text NOT NULL,
    day_starts jsonb DEFAULT '[]'::jsonb NOT NULL,
    generation integer DEFAULT 0 NOT NULL,
    CONSTRAINT carry_fades CHECK (((carry_over >= (0)::numeric) AND (carry_over < (1)::numeric))),
    CONSTRAINT period_has_a_group CHECK ((total_groups > 0))
);

CREATE TABLE weekboard.boards (
    id integer NOT NULL,
    name text COLLATE pg_catalog."C",
    settings jsonb NOT NULL,
    first_version integer NOT NULL,
    kept_from text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    sealed_through text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
);

CREATE TABLE weekboard.opt_outs (
    id bigint NOT NULL,
    user_id text NOT NULL COLLATE pg_catalog."C",
    board_id integer NOT NULL,
    out_at timestamp with time zone NOT NULL,
    back_at timestamp with time zone,
    last_seated_in text NOT NULL COLLATE pg_catalog."C",
    demoted_in text COLLATE pg_catalog."C",
    CONSTRAINT user_comes_back_later CHECK ((back_at >= out_at))
);

CREATE TABLE weekboard.period_divisions (
    period_id integer NOT NULL,
    group_size integer,
    groups_per_wave integer,
    leagues jsonb,
    is_provisional boolean NOT NULL,
    segment_by text,
    follows_attributes boolean DEFAULT false NOT NULL,
    idleness jsonb
);

CREATE TABLE weekboard.period_results (
    period_id integer NOT NULL,
    closed_at timestamp with time zone NOT NULL,
    closed_version integer NOT NULL,
    results_version integer NOT NULL,
    reopened_version integer
);

CREATE TABLE weekboard.scores (
    points double precision GENERATED ALWAYS AS (((own_points + carried_points))::double precision) STORED,
    period_id integer NOT NULL,
    total_groups integer NOT NULL,
    group_id integer GENERATED ALWAYS AS (weekboard.group_of(user_id, label, total_groups)) STORED,
    user_id text NOT NULL COLLATE pg_catalog."C",
    label text NOT NULL COLLATE pg_catalog."C",
    own_points numeric NOT NULL,
    carried_points numeric DEFAULT 0 NOT NULL,
    tally jsonb NOT NULL,
    excluded boolean DEFAULT false NOT NULL,
    reached_at bigint,
    previous_points double precision,
    previous_reached_at bigint,
    first_group integer,
    league smallint,
    placed_version integer,
    board_id integer,
    inherited_league smallint,
    segment text COLLATE pg_catalog."C",
    reason text
)
WITH (fillfactor='80');

CREATE TABLE weekboard.users (
    user_id text NOT NULL COLLATE pg_catalog."C",
    hidden boolean DEFAULT false NOT NULL,
    profile json,
    attributes jsonb
);

CREATE TABLE weekboard.vacated_places (
    id bigint NOT NULL,
    period_id integer NOT NULL,
    group_id integer NOT NULL,
    points double precision NOT NULL,
    reached_at bigint,
    sort_id text COLLATE pg_catalog."C"
);

CREATE VIEW weekboard._places AS
 SELECT p.id AS period_id,
    place.group_id,
    place.user_id,
    place.league,
    place.points,
    place.own_points,
    place.carried_points,
    place.tally,
    place.reached_at,
    place.sort_id,
    place.is_gap,
    b.sign,
    (place.points * b.sign) AS sort_points,
    (weekboard._tiebreak(place.reached_at, place.sort_id) COLLATE "C") AS tiebreak,
    place.segment
   FROM ((((weekboard.board_periods p
     CROSS JOIN LATERAL ( SELECT weekboard._sign(boards.settings) AS sign,
            ( SELECT (min(opt_outs.user_id) IS NOT NULL)
                   FROM weekboard.opt_outs
                  WHERE (opt_outs.board_id = p.board_id)) AS has_opt_outs
           FROM weekboard.boards
          WHERE (boards.id = p.board_id)
         OFFSET 0) b)
     LEFT JOIN weekboard.period_divisions d ON ((d.period_id = p.id)))
     LEFT JOIN weekboard.period_results r ON ((r.period_id = p.id)))
     CROSS JOIN LATERAL ( SELECT s.group_id,
            s.user_id,
            s.league,
            s.points,
            s.own_points,
            s.carried_points,
            s.tally,
            s.reached_at,
            s.user_id AS sort_id,
            (u.user_id IS NOT NULL) AS is_gap,
            s.segment
           FROM (( SELECT scores.group_id,
                    scores.user_id,
                    scores.league,
                    scores.points,
                    scores.own_points,
                    scores.carried_points,
                    scores.tally,
                    scores.reached_at,
                    scores.segment
                   FROM weekboard.scores
                  WHERE ((d.period_id IS NULL) AND (scores.period_id = p.id) AND (scores.group_id IS NOT NULL) AND (NOT scores.excluded))
                UNION ALL
                 SELECT weekboard._seat_group(scores.first_group, scores.group_id) AS _seat_group,
                    scores.user_id,
                    scores.league,
                    scores.points,
                    scores.own_points,
                    scores.carried_points,
                    scores.tally,
                    scores.reached_at,
                    scores.segment
                   FROM weekboard.scores
                  WHERE ((d.period_id IS NOT NULL) AND (scores.period_id = p.id) AND (scores.first_group IS NOT NULL) AND weekboard._is_ranked(scores.excluded, scores.points, scores.tally))) s
             LEFT JOIN ( SELECT users.user_id
                   FROM weekboard.users
                  WHERE users.hidden) u USING (user_id))
          WHERE (((u.user_id IS NULL) OR (r.period_id IS NOT NULL)) AND ((NOT b.has_opt_outs) OR (( SELECT true
                   FROM weekboard.opt_outs o
                  WHERE ((o.board_id = p.board_id) AND (o.user_id = s.user_id) AND weekboard._is_out(o.out_at, o.back_at, p.ends_at))) IS NULL)))
        UNION ALL
         SELECT vacated_places.group_id,
            (NULL::text COLLATE "C") AS text,
            NULL::smallint,
            vacated_places.points,
            NULL::numeric,
            NULL::numeric,
            NULL::jsonb,
            vacated_places.reached_at,
            vacated_places.sort_id,
            true,
            NULL::text
           FROM weekboard.vacated_places
          WHERE ((r.period_id IS NOT NULL) AND (vacated_places.period_id = p.id))) place);

COMMENT ON VIEW weekboard._places IS 'Private to Weekboard.';

CREATE VIEW weekboard._ranks AS
 SELECT p.id AS period_id,
    p.board_id,
    p.label,
    ranked.group_id,
    ranked.user_id,
    ranked.league,
    ranked.points,
    ranked.own_points,
    ranked.carried_points,
    ranked.is_gap,
    ranked.sign,
    ranked.rank,
    ranked.players,
    ((d.leagues -> (ranked.league)::integer) ->> 'name'::text) AS league_name,
    weekboard._step((d.leagues -> (ranked.league)::integer), d.group_size, ranked.players, ranked.rank, ranked.points, ranked.sign) AS step,
    ranked.segment,
    ranked.reached_at
   FROM ((weekboard.board_periods p
     LEFT JOIN weekboard.period_divisions d ON ((d.period_id = p.id)))
     CROSS JOIN LATERAL ( SELECT _places.group_id,
            _places.user_id,
            _places.league,
            _places.points,
            _places.own_points,
            _places.carried_points,
            _places.is_gap,
            _places.sign,
            _places.segment,
            _places.reached_at,
            rank() OVER by_points AS rank,
            count(*) OVER (by_points ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS players
           FROM weekboard._places
          WHERE (_places.period_id = p.id)
          WINDOW by_points AS (PARTITION BY _places.group_id ORDER BY _places.sort_points, _places.tiebreak)) ranked);

COMMENT ON VIEW weekboard._ranks IS 'Private to Weekboard.';

CREATE VIEW weekboard.standings AS
 SELECT b.name AS board,
    r.label AS period,
    r.group_id,
    r.rank,
    r.user_id,
    r.points,
    (r.own_points)::double precision AS own_points,
    (r.carried_points)::double precision AS carried_points,
    r.league_name AS league,
    (ARRAY['demoted'::text, 'stays'::text, 'promoted'::text])[(r.step + 2)] AS outcome,
    r.segment
   FROM (weekboard.boards b
     JOIN weekboard._ranks r ON (((r.board_id = b.id) AND (r.label >= b.kept_from))))
  WHERE ((b.name IS NOT NULL) AND (NOT r.is_gap));

COMMENT ON VIEW weekboard.standings IS 'Every user''s rank in their group. Filter by board, period and group_id to use the index.';

COMMENT ON COLUMN weekboard.standings.rank IS 'By the board''s order and ties. Shared ranks run 1, 2, 2, 4.';

COMMENT ON COLUMN weekboard.standings.points IS 'own_points + carried_points.';

COMMENT ON COLUMN weekboard.standings.own_points IS 'What the period''s policy gives for the user''s events in it.';

COMMENT ON COLUMN weekboard.standings.carried_points IS 'What was carried over from the period before.';

COMMENT ON COLUMN weekboard.standings.league IS 'The league''s name; null in a period without leagues.';

COMMENT ON COLUMN weekboard.standings.outcome IS 'promoted, demoted or stays, as things stand.';

COMMENT ON COLUMN weekboard.standings.segment IS 'Null without segments, and for the users who lack the attribute.';

CREATE FUNCTION weekboard.ranking_of(board text, period text, user_id text) RETURNS SETOF weekboard.standings
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $_$
    SELECT s.* FROM weekboard.standings s
    WHERE s.board = $1 COLLATE "C" AND s.period = $2 COLLATE "C"
      AND s.group_id = (SELECT weekboard._group_in($1, $2, $3))
    ORDER BY s.rank, s.user_id
$_$;

COMMENT ON FUNCTION weekboard.ranking_of(board text, period text, user_id text) IS 'The standings of a user''s group, whether or not the user has scored.';

CREATE TABLE weekboard.board_closings (
    board_id integer NOT NULL,
    schedule jsonb NOT NULL,
    final_through text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    late_through text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    advanced_at timestamp with time zone
);

CREATE TABLE weekboard.pruning (
    only_row boolean DEFAULT true NOT NULL,
    keep_days integer,
    pruned_before timestamp with time zone,
    deleted_before timestamp with time zone DEFAULT '1999-12-31 18:00:00-06'::timestamp with time zone NOT NULL,
    CONSTRAINT keep_days_gives_a_time CHECK (((keep_days IS NULL) OR (pruned_before IS NOT NULL))),
    CONSTRAINT only_ignored_events_are_deleted CHECK ((deleted_before <= COALESCE(pruned_before, '1999-12-31 18:00:00-06'::timestamp with time zone))),
    CONSTRAINT pruning_is_one_row CHECK (only_row),
    CONSTRAINT two_weeks_are_kept CHECK ((keep_days >= 14))
);

CREATE VIEW weekboard._boards AS
 SELECT boards.id,
    boards.name,
    boards.settings,
    boards.first_version,
    boards.kept_from,
    COALESCE(board_closings.schedule, '[]'::jsonb) AS close_schedule,
    COALESCE(board_closings.final_through, ''::text) AS final_through,
    COALESCE(board_closings.late_through, ''::text) AS late_through,
    boards.sealed_through,
    ( SELECT pruning.pruned_before
           FROM weekboard.pruning) AS pruned_before
   FROM (weekboard.boards
     LEFT JOIN weekboard.board_closings ON ((board_closings.board_id = boards.id)))
  WHERE (boards.name IS NOT NULL);

COMMENT ON VIEW weekboard._boards IS 'Private to Weekboard.';

CREATE TABLE weekboard.compatible_migrations (
    version bigint NOT NULL,
    oldest_binary bigint NOT NULL
);

CREATE TABLE weekboard.migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);

CREATE VIEW weekboard._migrations AS
 SELECT migrations.version,
    migrations.checksum,
    COALESCE(compatible_migrations.oldest_binary, migrations.version) AS oldest_binary
   FROM (weekboard.migrations
     LEFT JOIN weekboard.compatible_migrations USING (version));

COMMENT ON VIEW weekboard._migrations IS 'Private to Weekboard.';

CREATE VIEW weekboard._opted_out AS
 SELECT p.id AS period_id,
    o.user_id
   FROM (weekboard.board_periods p
     JOIN weekboard.opt_outs o ON (((o.board_id = p.board_id) AND weekboard._is_out(o.out_at, o.back_at, p.ends_at))));

COMMENT ON VIEW weekboard._opted_out IS 'Private to Weekboard.';

CREATE TABLE weekboard.group_ranges (
    period_id integer NOT NULL,
    first_group integer NOT NULL,
    total_groups integer NOT NULL,
    league smallint NOT NULL,
    seats integer NOT NULL,
    segment text COLLATE pg_catalog."C"
)
WITH (fillfactor='70');

CREATE VIEW weekboard._period_rules AS
 SELECT p.id AS period_id,
    jsonb_build_object('previous_label', p.previous_label, 'next_label', p.next_label, 'starts_at', (p.starts_at AT TIME ZONE 'UTC'::text), 'ends_at', (p.ends_at AT TIME ZONE 'UTC'::text), 'total_groups', p.total_groups, 'policy', p.policy, 'filter', p.filter, 'carry_over', p.carry_over, 'first_version', p.first_version, 'ties', p.ties, 'day_starts', p.day_starts, 'division', (to_jsonb(d.*) - 'period_id'::text), 'ranges', ( SELECT jsonb_agg(((to_jsonb(g.*) - 'period_id'::text) - 'seats'::text) ORDER BY g.first_group) AS jsonb_agg
           FROM weekboard.group_ranges g
          WHERE ((g.period_id = p.id) AND (d.groups_per_wave IS NULL) AND (d.segment_by IS NULL))), 'results', ( SELECT ((to_jsonb(r.*) - 'period_id'::text) || jsonb_build_object('closed_at', (r.closed_at AT TIME ZONE 'UTC'::text)))
           FROM weekboard.period_results r
          WHERE (r.period_id = p.id))) AS rules
   FROM (weekboard.board_periods p
     LEFT JOIN weekboard.period_divisions d ON ((d.period_id = p.id)));

COMMENT ON VIEW weekboard._period_rules IS 'Private to Weekboard.';

CREATE TABLE weekboard.installation (
    only_row boolean DEFAULT true NOT NULL,
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    rules_version integer DEFAULT 1 NOT NULL,
    clock_offset bigint,
    CONSTRAINT clock_moves_forward CHECK ((clock_offset >= 0)),
    CONSTRAINT installation_is_one_row CHECK (only_row)
);

CREATE VIEW weekboard._test_clock AS
 SELECT installation.clock_offset
   FROM weekboard.installation;

COMMENT ON VIEW weekboard._test_clock IS 'Private to Weekboard.';

CREATE TABLE weekboard.events (
    amount bigint NOT NULL,
    occurred_at timestamp with time zone NOT NULL,
    received_at timestamp with time zone NOT NULL,
    rules_version integer NOT NULL,
    user_id text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    metadata jsonb,
    late_on integer[],
    voided_version integer,
    voided_at timestamp with time zone,
    copied_version integer
);

CREATE VIEW weekboard.activity AS
 SELECT read_only.user_id,
    read_only.event_id,
    read_only.kind,
    read_only.amount,
    read_only.occurred_at,
    read_only.received_at,
    read_only.metadata,
    read_only.voided_at
   FROM ( SELECT events.user_id,
            events.event_id,
            events.kind,
            events.amount,
            events.occurred_at,
            events.received_at,
            events.metadata,
            events.voided_at
           FROM weekboard.events) read_only;

COMMENT ON VIEW weekboard.activity IS 'The ledger: every kept event once, those of hidden users included.';

CREATE TABLE weekboard.audit_entries (
    id bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    board text COLLATE pg_catalog."C",
    user_id text COLLATE pg_catalog."C",
    guest_id text COLLATE pg_catalog."C",
    detail jsonb NOT NULL
);

ALTER TABLE weekboard.audit_entries ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME weekboard.audit_entries_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE VIEW weekboard.audit_log AS
 SELECT read_only.at,
    read_only.actor,
    read_only.action,
    read_only.subject,
    read_only.detail,
    read_only.id
   FROM ( SELECT audit_entries.at,
            audit_entries.actor,
            audit_entries.action,
            COALESCE(audit_entries.user_id, audit_entries.board) AS subject,
            (audit_entries.detail || jsonb_strip_nulls(jsonb_build_object('from', audit_entries.guest_id))) AS detail,
            audit_entries.id
           FROM weekboard.audit_entries) read_only;

COMMENT ON VIEW weekboard.audit_log IS 'Every change to a board, job or user, keep_days and the clock, profiles aside.';

COMMENT ON COLUMN weekboard.audit_log.subject IS 'A board, a user, (ledger) or (clock); null for an erased user.';

COMMENT ON COLUMN weekboard.audit_log.id IS 'Rises from entry to entry.';

CREATE TABLE weekboard.base_tallies (
    board_id integer NOT NULL,
    label text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    measures jsonb NOT NULL
)
WITH (fillfactor='70');

CREATE SEQUENCE weekboard.batch_numbers
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER TABLE weekboard.board_periods ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME weekboard.board_periods_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

ALTER TABLE weekboard.boards ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME weekboard.boards_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE weekboard.carry_queue (
    period_id integer NOT NULL,
    user_id text NOT NULL COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='10000');

ALTER TABLE ONLY weekboard.carry_queue REPLICA IDENTITY FULL;

CREATE TABLE weekboard.carry_transfers (
    user_id text NOT NULL COLLATE pg_catalog."C",
    period_id integer NOT NULL,
    points numeric NOT NULL
);

CREATE TABLE weekboard.changed_groups (
    board_id integer NOT NULL,
    group_id integer NOT NULL,
    changed_at timestamp with time zone NOT NULL,
    due_at timestamp with time zone NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='10000');

CREATE TABLE weekboard.changes (
    xid xid8 DEFAULT pg_current_xact_id() NOT NULL,
    logged_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    scope text NOT NULL,
    period_ids integer[] NOT NULL,
    user_ids text[] NOT NULL,
    group_ids integer[],
    batch_number bigint,
    points double precision[],
    reached_ats bigint[],
    CONSTRAINT change_scope_is_known CHECK ((scope = ANY (ARRAY['scores'::text, 'users'::text, 'periods'::text, 'boards'::text])))
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000');
ALTER TABLE ONLY weekboard.changes ALTER COLUMN period_ids SET STORAGE EXTERNAL;
ALTER TABLE ONLY weekboard.changes ALTER COLUMN user_ids SET STORAGE EXTERNAL;
ALTER TABLE ONLY weekboard.changes ALTER COLUMN group_ids SET STORAGE EXTERNAL;

ALTER TABLE ONLY weekboard.changes REPLICA IDENTITY FULL;

CREATE TABLE weekboard.close_delays (
    board_id integer NOT NULL,
    label text NOT NULL COLLATE pg_catalog."C",
    seconds bigint NOT NULL,
    CONSTRAINT close_came_late CHECK ((seconds > 0))
);

CREATE TABLE weekboard.compared_groups (
    board_id integer NOT NULL,
    generation integer NOT NULL,
    group_id integer NOT NULL,
    label text NOT NULL COLLATE pg_catalog."C",
    compared_at timestamp with time zone NOT NULL,
    user_ids text[] NOT NULL COLLATE pg_catalog."C",
    ranks smallint[] NOT NULL,
    steps smallint[] NOT NULL
)
WITH (fillfactor='50');

CREATE TABLE weekboard.comparisons (
    last_item bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    board_id integer NOT NULL,
    generation integer NOT NULL,
    group_id integer NOT NULL,
    label text NOT NULL COLLATE pg_catalog."C",
    items json NOT NULL
);

CREATE TABLE weekboard.cut_offs (
    period_id integer NOT NULL,
    revision integer NOT NULL,
    group_id integer NOT NULL,
    sign double precision,
    last_promoted double precision[],
    first_demoted double precision[]
);

CREATE TABLE weekboard.rejected_records (
    topic text NOT NULL COLLATE pg_catalog."C",
    partition integer NOT NULL,
    "offset" bigint NOT NULL,
    rejected_at timestamp with time zone NOT NULL,
    cause text NOT NULL,
    payload bytea,
    user_id text COLLATE pg_catalog."C"
);

CREATE VIEW weekboard.dead_letters AS
 SELECT read_only.topic,
    read_only.partition,
    read_only."offset",
    read_only.rejected_at,
    read_only.cause,
    read_only.payload
   FROM ( SELECT rejected_records.topic,
            rejected_records.partition,
            rejected_records."offset",
            rejected_records.rejected_at,
            rejected_records.cause,
            rejected_records.payload
           FROM weekboard.rejected_records) read_only;

COMMENT ON VIEW weekboard.dead_letters IS 'Kafka records that were not valid events, with their position and the cause.';

CREATE TABLE weekboard.erasures (
    user_hash bytea NOT NULL,
    erased_at timestamp with time zone NOT NULL,
    events_ahead bytea[],
    hidden boolean DEFAULT false NOT NULL
);

CREATE VIEW weekboard.erased_users AS
 SELECT read_only.user_hash,
    read_only.erased_at
   FROM ( SELECT erasures.user_hash,
            erasures.erased_at
           FROM weekboard.erasures) read_only;

COMMENT ON VIEW weekboard.erased_users IS 'The SHA-256 of each erased user''s id in UTF-8, for warehouses to follow.';

CREATE TABLE weekboard.exclusions (
    user_id text NOT NULL COLLATE pg_catalog."C",
    period_id integer NOT NULL
);

CREATE TABLE weekboard.feed_position (
    only_row boolean DEFAULT true NOT NULL,
    snapshot text NOT NULL,
    taken_at timestamp with time zone NOT NULL,
    CONSTRAINT feeds_have_one_position CHECK (only_row)
);

CREATE TABLE weekboard.feeds (
    board_id integer NOT NULL,
    label text COLLATE pg_catalog."C",
    generation integer,
    notify_every integer,
    next_group integer,
    last_item bigint DEFAULT 0 NOT NULL,
    pruned_through bigint DEFAULT 0 NOT NULL,
    timeline text DEFAULT ''::text NOT NULL,
    CONSTRAINT feed_watches_one_period CHECK ((num_nulls(label, generation, notify_every) = ANY (ARRAY[0, 3]))),
    CONSTRAINT only_given_items_are_pruned CHECK ((pruned_through <= last_item))
)
WITH (fillfactor='50');

CREATE VIEW weekboard.group_stats AS
 SELECT b.name AS board,
    p.label AS period,
    groups.group_id,
    groups.players,
    groups.total_points,
    groups.top_points,
    groups.median_points,
    ( SELECT group_ranges.segment
           FROM weekboard.group_ranges
          WHERE ((group_ranges.period_id = p.id) AND (group_ranges.first_group <= groups.group_id))
          ORDER BY group_ranges.first_group DESC
         LIMIT 1) AS segment,
    GREATEST(groups.all_points[((((league_rules.promote * groups.players) + d.group_size) - 1) / d.group_size)],
        CASE
            WHEN (league_rules.promote > 0) THEN league_rules.promote_min
            ELSE NULL::double precision
        END) AS promote_points,
    GREATEST(groups.all_points[(groups.players - NULLIF(((league_rules.demote * groups.players) / d.group_size), 0))], league_rules.stay_min) AS stay_points
   FROM ((((weekboard.boards b
     JOIN weekboard.board_periods p ON (((p.board_id = b.id) AND (p.label >= b.kept_from))))
     LEFT JOIN weekboard.period_divisions d ON ((d.period_id = p.id)))
     CROSS JOIN LATERAL ( SELECT places.group_id,
            count(*) AS players,
            (COALESCE(sum(places.shown), (0)::numeric))::double precision AS total_points,
            ((min(places.sort_points) FILTER (WHERE (NOT places.is_gap)) * min(places.sign)) + (0)::double precision) AS top_points,
            (((percentile_disc((0.5)::double precision) WITHIN GROUP (ORDER BY places.shown) + percentile_disc((0.5)::double precision) WITHIN GROUP (ORDER BY places.shown DESC)) * 0.5))::double precision AS median_points,
            array_agg(places.points ORDER BY places.sort_points) FILTER (WHERE (d.leagues IS NOT NULL)) AS all_points
           FROM ( SELECT _places.period_id,
                    _places.group_id,
                    _places.user_id,
                    _places.league,
                    _places.points,
                    _places.own_points,
                    _places.carried_points,
                    _places.tally,
                    _places.reached_at,
                    _places.sort_id,
                    _places.is_gap,
                    _places.sign,
                    _places.sort_points,
                    _places.tiebreak,
                    _places.segment,
                        CASE
                            WHEN (NOT _places.is_gap) THEN (_places.own_points + _places.carried_points)
                            ELSE NULL::numeric
                        END AS shown
                   FROM weekboard._places) places
          WHERE (places.period_id = p.id)
          GROUP BY places.group_id) groups)
     CROSS JOIN LATERAL ( SELECT ((own.quota ->> 'promote'::text))::bigint AS promote,
            ((own.quota ->> 'demote'::text))::bigint AS demote,
            ((own.quota ->> 'promote_min'::text))::double precision AS promote_min,
            ((own.quota ->> 'stay_min'::text))::double precision AS stay_min
           FROM ( SELECT (d.leagues -> (( SELECT group_ranges.league
                           FROM weekboard.group_ranges
                          WHERE ((group_ranges.period_id = p.id) AND (group_ranges.first_group <= groups.group_id))
                          ORDER BY group_ranges.first_group DESC
                         LIMIT 1))::integer) AS quota) own) league_rules)
  WHERE (b.name IS NOT NULL);

COMMENT ON VIEW weekboard.group_stats IS 'One row for each group that has a player.';

COMMENT ON COLUMN weekboard.group_stats.promote_points IS 'The points of the line for promotion; null without one.';

COMMENT ON COLUMN weekboard.group_stats.stay_points IS 'The points of the line against demotion; null without one.';

CREATE TABLE weekboard.guests (
    user_id text NOT NULL COLLATE pg_catalog."C",
    guest_id text NOT NULL COLLATE pg_catalog."C"
);

CREATE TABLE weekboard.jobs (
    id bigint NOT NULL,
    board_id integer NOT NULL,
    task jsonb NOT NULL,
    state text DEFAULT 'queued'::text NOT NULL,
    next_label text NOT NULL,
    periods_done integer DEFAULT 0 NOT NULL,
    periods_total integer NOT NULL,
    error text,
    created_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone,
    failures integer DEFAULT 0 NOT NULL,
    retry_at timestamp with time zone,
    cancelled boolean DEFAULT false NOT NULL,
    note text,
    CONSTRAINT job_state_is_known CHECK ((state = ANY (ARRAY['queued'::text, 'running'::text, 'done'::text, 'failed'::text])))
);

ALTER TABLE weekboard.jobs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME weekboard.jobs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE VIEW weekboard.notifications AS
 SELECT b.name AS board,
    ((c.board_id || '-'::text) || ((c.last_item - json_array_length(c.items)) + items.number)) AS id,
    date_trunc('second'::text, c.at) AS at,
    c.label AS period,
    told.user_id,
    ((items.item ->> 1))::double precision AS points,
    ((items.item ->> 2))::integer AS rank_before,
    ((items.item ->> 3))::integer AS rank,
    (ARRAY['demoted'::text, 'stays'::text, 'promoted'::text])[(((items.item ->> 4))::integer + 2)] AS outcome_before,
    (ARRAY['demoted'::text, 'stays'::text, 'promoted'::text])[(((items.item ->> 5))::integer + 2)] AS outcome,
    COALESCE(rivals.passed_by, '[]'::jsonb) AS passed_by
   FROM (((((weekboard.boards b
     JOIN weekboard.comparisons c ON ((c.board_id = b.id)))
     CROSS JOIN LATERAL ( SELECT array_agg(
                CASE
                    WHEN ((( SELECT u.hidden
                       FROM weekboard.users u
                      WHERE (u.user_id = members_1.member)) IS NOT TRUE) AND (( SELECT true
                       FROM weekboard.opt_outs o
                      WHERE ((o.user_id = members_1.member) AND (o.board_id = b.id) AND (o.back_at IS NULL))) IS NULL)) THEN members_1.member
                    ELSE NULL::text
                END ORDER BY members_1.slot) AS shown
           FROM weekboard.compared_groups g,
            LATERAL unnest(g.user_ids) WITH ORDINALITY members_1(member, slot)
          WHERE ((g.board_id = c.board_id) AND (g.label = c.label) AND (g.generation = c.generation) AND (g.group_id = c.group_id))) members)
     CROSS JOIN LATERAL json_array_elements(c.items) WITH ORDINALITY items(item, number))
     CROSS JOIN LATERAL ( SELECT members.shown[(((items.item ->> 0))::integer + 1)] AS user_id) told)
     CROSS JOIN LATERAL ( SELECT jsonb_agg((jsonb_build_object('user_id', named.rival_id, 'points', (rivals_1.rival -> 1)) || COALESCE(( SELECT jsonb_build_object('profile', u.profile) AS jsonb_build_object
                   FROM weekboard.users u
                  WHERE ((u.user_id = named.rival_id) AND (u.profile IS NOT NULL))), '{}'::jsonb)) ORDER BY rivals_1.nearness) AS passed_by
           FROM json_array_elements((items.item -> 6)) WITH ORDINALITY rivals_1(rival, nearness),
            LATERAL ( SELECT members.shown[(((rivals_1.rival ->> 0))::integer + 1)] AS rival_id) named
          WHERE (named.rival_id IS NOT NULL)) rivals)
  WHERE ((b.name IS NOT NULL) AND (told.user_id IS NOT NULL) AND ((rivals.passed_by IS NOT NULL) OR ((items.item ->> 4) <> (items.item ->> 5))));

COMMENT ON VIEW weekboard.notifications IS 'The items of every feed. Within a board, ids sort as the items do.';

COMMENT ON COLUMN weekboard.notifications.passed_by IS 'Up to three rivals who have got ahead, nearest first.';

ALTER TABLE weekboard.opt_outs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME weekboard.opt_outs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE VIEW weekboard.periods AS
 SELECT b.name AS board,
    p.label AS period,
    p.previous_label AS previous_period,
    p.starts_at,
    p.ends_at,
        CASE
            WHEN (d.period_id IS NULL) THEN p.total_groups
            ELSE ( SELECT (COALESCE(sum(group_ranges.total_groups), (0)::bigint))::integer AS "coalesce"
               FROM weekboard.group_ranges
              WHERE (group_ranges.period_id = p.id))
        END AS total_groups,
    p.policy,
    (p.carry_over)::double precision AS carry_over,
    deadlines.closes_at,
    r.closed_at,
    r.results_version,
    deadlines.late_at,
    d.segment_by,
    p.ties,
    (((p.label <= b.sealed_through) OR ((r.period_id IS NOT NULL) AND (COALESCE(p.starts_at, '-infinity'::timestamp with time zone) < b.pruned_before)) OR (((b.settings ->> 'close_after'::text) IS NULL) AND (p.ends_at <= b.pruned_before))) IS TRUE) AS sealed
   FROM ((((weekboard._boards b
     JOIN weekboard.board_periods p ON (((p.board_id = b.id) AND (p.label >= b.kept_from))))
     LEFT JOIN weekboard.period_divisions d ON ((d.period_id = p.id)))
     LEFT JOIN weekboard.period_results r ON ((r.period_id = p.id)))
     LEFT JOIN LATERAL ( SELECT terms.closes_at,
            terms.late_at
           FROM ( SELECT settings.number,
                    settings.until,
                    settings.closes_at,
                    min(settings.late_at) FILTER (WHERE (settings.late_at <= settings.until)) OVER (PARTITION BY settings.run) AS late_at
                   FROM ( SELECT s.number,
                            given.close_after,
                            lead(given.set_at, 1, 'infinity'::timestamp with time zone) OVER by_time AS until,
                            count(*) FILTER (WHERE (given.close_after IS NULL)) OVER by_time AS run,
                            GREATEST((p.ends_at + make_interval(secs => (given.close_after)::double precision)), given.set_at) AS closes_at,
                            GREATEST((p.ends_at + make_interval(secs => (COALESCE(given.late_after, given.close_after))::double precision)), given.set_at) AS late_at
                           FROM jsonb_array_elements(b.close_schedule) WITH ORDINALITY s(setting, number),
                            LATERAL jsonb_to_record(s.setting) given(set_at timestamp with time zone, close_after integer, late_after integer)
                          WINDOW by_time AS (ORDER BY s.number)) settings
                  WHERE ((settings.close_after IS NOT NULL) AND (p.ends_at IS NOT NULL))) terms
          WHERE (terms.closes_at <= terms.until)
          ORDER BY terms.number
         LIMIT 1) deadlines ON (true));

COMMENT ON VIEW weekboard.periods IS 'The periods that have opened, with the rules that each is scored by.';

COMMENT ON COLUMN weekboard.periods.previous_period IS 'The label of the period just before, opened or not.';

COMMENT ON COLUMN weekboard.periods.ends_at IS 'Exclusive. Both bounds are null on an all-time board.';

COMMENT ON COLUMN weekboard.periods.closed_at IS 'When it last became final; null until it is.';

COMMENT ON COLUMN weekboard.periods.results_version IS '1 once it is final, and one more after each reopening.';

COMMENT ON COLUMN weekboard.periods.late_at IS 'Events that arrive from then on do not count in it.';

COMMENT ON COLUMN weekboard.periods.segment_by IS 'The attribute that divides its users; null without segments.';

COMMENT ON COLUMN weekboard.periods.sealed IS 'Whether it has lost events to keep_days, and can no longer be rebuilt.';

CREATE TABLE weekboard.placements (
    user_id text NOT NULL COLLATE pg_catalog."C",
    board_id integer NOT NULL,
    league smallint NOT NULL,
    is_inherited boolean DEFAULT false NOT NULL
);

CREATE TABLE weekboard.previews (
    id text NOT NULL COLLATE pg_catalog."C",
    board_id integer NOT NULL,
    rebuild jsonb NOT NULL,
    digests jsonb NOT NULL,
    made_at timestamp with time zone NOT NULL
);

CREATE TABLE weekboard.recorded_rules (
    period_id integer NOT NULL,
    rules jsonb NOT NULL
);

CREATE TABLE weekboard.reminders (
    board_id integer NOT NULL,
    seconds_before integer NOT NULL,
    ends_at timestamp with time zone NOT NULL
);

CREATE TABLE weekboard.retained_leagues (
    user_id text NOT NULL COLLATE pg_catalog."C",
    board_id integer NOT NULL,
    league smallint NOT NULL,
    step smallint NOT NULL,
    idle_since timestamp with time zone NOT NULL
);

CREATE TABLE weekboard.segment_changes (
    board_id integer NOT NULL,
    id bigint NOT NULL,
    user_id text NOT NULL COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='10000');

ALTER TABLE weekboard.segment_changes ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME weekboard.segment_changes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE VIEW weekboard.tallies AS
 SELECT b.name AS board,
    p.label AS period,
    s.group_id,
    s.user_id,
    (t.key COLLATE "C") AS kind,
    ((t.value -> 0))::bigint AS events,
    ((t.value -> 1))::numeric AS total
   FROM (((weekboard.boards b
     JOIN weekboard.board_periods p ON (((p.board_id = b.id) AND (p.label >= b.kept_from))))
     JOIN weekboard._places s ON ((s.period_id = p.id)))
     CROSS JOIN LATERAL jsonb_each(s.tally) t(key, value))
  WHERE ((b.name IS NOT NULL) AND (NOT s.is_gap));

COMMENT ON VIEW weekboard.tallies IS 'Each user''s number of events and exact sum of amounts, per period and kind.';

CREATE TABLE weekboard.unmended_periods (
    period_id integer NOT NULL,
    next_group integer DEFAULT 0 NOT NULL
);

CREATE TABLE weekboard.used_nonces (
    id text NOT NULL COLLATE pg_catalog."C",
    expires_at timestamp with time zone NOT NULL,
    job_id bigint
);

CREATE VIEW weekboard.user_attributes AS
 SELECT read_only.user_id,
    read_only.attributes
   FROM ( SELECT users.user_id,
            users.attributes
           FROM weekboard.users
          WHERE (users.attributes IS NOT NULL)) read_only;

COMMENT ON VIEW weekboard.user_attributes IS 'The users who have attributes. It is private, and not for analysts.';

CREATE VIEW weekboard.user_profiles AS
 SELECT read_only.user_id,
    read_only.profile,
    read_only.hidden
   FROM ( SELECT users.user_id,
            (users.profile)::jsonb AS profile,
            users.hidden
           FROM weekboard.users
          WHERE ((users.profile IS NOT NULL) OR users.hidden)) read_only;

COMMENT ON VIEW weekboard.user_profiles IS 'The users who have a profile or are hidden.';

ALTER TABLE weekboard.vacated_places ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME weekboard.vacated_places_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE weekboard.webhook_messages (
    id text NOT NULL COLLATE pg_catalog."C",
    payload json NOT NULL,
    created_at timestamp with time zone NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    retry_until timestamp with time zone,
    last_attempt_at timestamp with time zone,
    next_attempt_at timestamp with time zone,
    last_status integer,
    last_error text,
    expires_at timestamp with time zone
);

CREATE VIEW weekboard.webhook_deliveries AS
 SELECT read_only.webhook_id,
    read_only.board,
    read_only.period,
    read_only.results_version,
    read_only.state,
    read_only.attempts,
    read_only.created_at,
    read_only.last_attempt_at,
    read_only.next_attempt_at,
    read_only.last_status,
    read_only.last_error,
    read_only.type
   FROM ( SELECT webhook_messages.id AS webhook_id,
            (webhook_messages.payload #>> '{data,board}'::text[]) AS board,
            (webhook_messages.payload #>> '{data,period,label}'::text[]) AS period,
            ((webhook_messages.payload #>> '{data,results_version}'::text[]))::integer AS results_version,
                CASE
                    WHEN (webhook_messages.next_attempt_at IS NOT NULL) THEN 'pending'::text
                    WHEN (webhook_messages.last_error IS NULL) THEN 'delivered'::text
                    ELSE 'failed'::text
                END AS state,
            webhook_messages.attempts,
            webhook_messages.created_at,
            webhook_messages.last_attempt_at,
            webhook_messages.next_attempt_at,
            webhook_messages.last_status,
            webhook_messages.last_error,
            (webhook_messages.payload ->> 'type'::text) AS type
           FROM weekboard.webhook_messages) read_only;

COMMENT ON VIEW weekboard.webhook_deliveries IS 'Each webhook message, with how its delivery has gone.';

ALTER TABLE weekboard.users
    ADD CONSTRAINT attributes_are_named CHECK (((jsonb_typeof(attributes) = 'object'::text) AND (attributes <> '{}'::jsonb))) NOT VALID;

ALTER TABLE ONLY weekboard.audit_entries
    ADD CONSTRAINT audit_entries_pkey PRIMARY KEY (id);

ALTER TABLE ONLY weekboard.base_tallies
    ADD CONSTRAINT base_tallies_pkey PRIMARY KEY (board_id, label, user_id, kind);

ALTER TABLE ONLY weekboard.board_closings
    ADD CONSTRAINT board_closings_pkey PRIMARY KEY (board_id);

ALTER TABLE ONLY weekboard.boards
    ADD CONSTRAINT board_names_are_unique UNIQUE (name);

ALTER TABLE ONLY weekboard.board_periods
    ADD CONSTRAINT board_periods_pkey PRIMARY KEY (id);

ALTER TABLE ONLY weekboard.boards
    ADD CONSTRAINT boards_pkey PRIMARY KEY (id);

ALTER TABLE weekboard.jobs
    ADD CONSTRAINT cancelled_job_has_failed CHECK (((NOT cancelled) OR (state = 'failed'::text))) NOT VALID;

ALTER TABLE ONLY weekboard.carry_transfers
    ADD CONSTRAINT carry_transfers_pkey PRIMARY KEY (user_id, period_id);

ALTER TABLE ONLY weekboard.changed_groups
    ADD CONSTRAINT changed_groups_pkey PRIMARY KEY (board_id, group_id);

ALTER TABLE ONLY weekboard.close_delays
    ADD CONSTRAINT close_delays_pkey PRIMARY KEY (board_id, label);

ALTER TABLE ONLY weekboard.compared_groups
    ADD CONSTRAINT compared_groups_pkey PRIMARY KEY (board_id, label, generation, group_id);

ALTER TABLE ONLY weekboard.comparisons
    ADD CONSTRAINT comparisons_pkey PRIMARY KEY (board_id, last_item);

ALTER TABLE ONLY weekboard.compatible_migrations
    ADD CONSTRAINT compatible_migrations_pkey PRIMARY KEY (version);

ALTER TABLE ONLY weekboard.cut_offs
    ADD CONSTRAINT cut_offs_pkey PRIMARY KEY (period_id, revision, group_id);

ALTER TABLE weekboard.period_divisions
    ADD CONSTRAINT division_divides CHECK (
CASE
    WHEN (group_size IS NULL) THEN ((segment_by IS NOT NULL) AND (groups_per_wave IS NULL) AND (leagues IS NULL))
    ELSE ((groups_per_wave IS NOT NULL) OR ((leagues IS NOT NULL) AND (segment_by IS NULL)))
END) NOT VALID;

ALTER TABLE weekboard.period_divisions
    ADD CONSTRAINT division_has_room CHECK (((group_size > 0) AND (groups_per_wave > 0))) NOT VALID;

ALTER TABLE ONLY weekboard.erasures
    ADD CONSTRAINT erasures_pkey PRIMARY KEY (user_hash);

ALTER TABLE ONLY weekboard.events
    ADD CONSTRAINT event_counts_once PRIMARY KEY (user_id, event_id, kind);

ALTER TABLE ONLY weekboard.exclusions
    ADD CONSTRAINT exclusions_pkey PRIMARY KEY (user_id, period_id);

ALTER TABLE ONLY weekboard.feed_position
    ADD CONSTRAINT feed_position_pkey PRIMARY KEY (only_row);

ALTER TABLE ONLY weekboard.feeds
    ADD CONSTRAINT feeds_pkey PRIMARY KEY (board_id);

ALTER TABLE ONLY weekboard.group_ranges
    ADD CONSTRAINT group_ranges_pkey PRIMARY KEY (period_id, first_group);

ALTER TABLE weekboard.guests
    ADD CONSTRAINT guest_is_another_user CHECK ((guest_id <> user_id)) NOT VALID;

ALTER TABLE ONLY weekboard.guests
    ADD CONSTRAINT guests_pkey PRIMARY KEY (user_id, guest_id);

ALTER TABLE ONLY weekboard.installation
    ADD CONSTRAINT installation_pkey PRIMARY KEY (only_row);

ALTER TABLE weekboard.jobs
    ADD CONSTRAINT job_ends_with_a_time CHECK (((finished_at IS NOT NULL) = (state = ANY (ARRAY['done'::text, 'failed'::text])))) NOT VALID;

ALTER TABLE weekboard.jobs
    ADD CONSTRAINT job_stays_in_its_range CHECK (((periods_done >= 0) AND (periods_done <= periods_total))) NOT VALID;

ALTER TABLE ONLY weekboard.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);

ALTER TABLE ONLY weekboard.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);

ALTER TABLE ONLY weekboard.scores
    ADD CONSTRAINT one_score_per_user_and_period PRIMARY KEY (user_id, period_id);

ALTER TABLE weekboard.period_results
    ADD CONSTRAINT only_a_later_result_is_reopened CHECK (((results_version > 1) OR ((results_version = 1) AND (reopened_version IS NULL)))) NOT VALID;

ALTER TABLE weekboard.period_divisions
    ADD CONSTRAINT only_leagues_are_provisional CHECK (((leagues IS NOT NULL) OR (NOT is_provisional))) NOT VALID;

ALTER TABLE weekboard.period_divisions
    ADD CONSTRAINT only_segments_follow_attributes CHECK (((segment_by IS NOT NULL) OR (NOT follows_attributes))) NOT VALID;

ALTER TABLE ONLY weekboard.opt_outs
    ADD CONSTRAINT opt_outs_pkey PRIMARY KEY (id);

ALTER TABLE ONLY weekboard.period_divisions
    ADD CONSTRAINT period_divisions_pkey PRIMARY KEY (period_id);

ALTER TABLE weekboard.board_periods
    ADD CONSTRAINT period_ends_after_its_start CHECK ((starts_at < ends_at)) NOT VALID;

ALTER TABLE ONLY weekboard.board_periods
    ADD CONSTRAINT period_opens_once UNIQUE (board_id, label);

ALTER TABLE ONLY weekboard.period_results
    ADD CONSTRAINT period_results_pkey PRIMARY KEY (period_id);

ALTER TABLE weekboard.placements
    ADD CONSTRAINT placement_is_in_a_league CHECK ((league >= 0)) NOT VALID;

ALTER TABLE ONLY weekboard.placements
    ADD CONSTRAINT placements_pkey PRIMARY KEY (user_id, board_id);

ALTER TABLE ONLY weekboard.previews
    ADD CONSTRAINT previews_pkey PRIMARY KEY (id);

ALTER TABLE ONLY weekboard.pruning
    ADD CONSTRAINT pruning_pkey PRIMARY KEY (only_row);

ALTER TABLE weekboard.group_ranges
    ADD CONSTRAINT range_has_groups CHECK (((first_group >= 0) AND (total_groups > 0) AND (league >= 0) AND (seats >= 0))) NOT VALID;

ALTER TABLE ONLY weekboard.rejected_records
    ADD CONSTRAINT record_is_rejected_once PRIMARY KEY (topic, partition, "offset");

ALTER TABLE ONLY weekboard.recorded_rules
    ADD CONSTRAINT recorded_rules_pkey PRIMARY KEY (period_id);

ALTER TABLE ONLY weekboard.reminders
    ADD CONSTRAINT reminders_pkey PRIMARY KEY (board_id, seconds_before);

ALTER TABLE weekboard.retained_leagues
    ADD CONSTRAINT retained_league_exists CHECK ((league >= 0)) NOT VALID;

ALTER TABLE ONLY weekboard.retained_leagues
    ADD CONSTRAINT retained_leagues_pkey PRIMARY KEY (user_id, board_id);

ALTER TABLE weekboard.scores
    ADD CONSTRAINT seat_is_whole CHECK (
CASE
    WHEN (first_group IS NULL) THEN (num_nonnulls(league, board_id, placed_version, inherited_league, reason, segment) = 0)
    WHEN (league IS NULL) THEN ((carried_points = (0)::numeric) AND (num_nonnulls(board_id, placed_version, inherited_league, reason) = 0))
    ELSE ((carried_points = (0)::numeric) AND (league >= 0) AND ((reason IS NULL) OR (reason = ANY ('{new,promoted,stayed,demoted,idle,placed,merged}'::text[]))))
END) NOT VALID;

ALTER TABLE ONLY weekboard.segment_changes
    ADD CONSTRAINT segment_changes_pkey PRIMARY KEY (board_id, id);

ALTER TABLE weekboard.board_periods
    ADD CONSTRAINT ties_are_known CHECK ((ties = ANY (ARRAY['shared'::text, 'earliest'::text]))) NOT VALID;

ALTER TABLE ONLY weekboard.unmended_periods
    ADD CONSTRAINT unmended_periods_pkey PRIMARY KEY (period_id);

ALTER TABLE ONLY weekboard.used_nonces
    ADD CONSTRAINT used_nonces_pkey PRIMARY KEY (id);

ALTER TABLE ONLY weekboard.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (user_id);

ALTER TABLE ONLY weekboard.vacated_places
    ADD CONSTRAINT vacated_places_pkey PRIMARY KEY (id);

ALTER TABLE ONLY weekboard.webhook_messages
    ADD CONSTRAINT webhook_messages_pkey PRIMARY KEY (id);

CREATE INDEX audit_entries_by_guest ON weekboard.audit_entries USING btree (guest_id) WHERE (guest_id IS NOT NULL);

CREATE INDEX audit_entries_by_user ON weekboard.audit_entries USING btree (user_id) WHERE (user_id IS NOT NULL);

CREATE INDEX base_tallies_by_user ON weekboard.base_tallies USING btree (user_id);

CREATE INDEX carry_queue_by_period ON weekboard.carry_queue USING btree (period_id);

CREATE INDEX carry_transfers_by_period ON weekboard.carry_transfers USING btree (period_id);

CREATE INDEX changed_groups_by_time ON weekboard.changed_groups USING btree (board_id, due_at) WHERE isfinite(due_at);

CREATE INDEX changes_by_transaction ON weekboard.changes USING btree (xid);

CREATE INDEX compared_groups_by_user ON weekboard.compared_groups USING gin (user_ids);

CREATE INDEX events_by_time ON weekboard.events USING brin (occurred_at timestamptz_minmax_multi_ops) WITH (autosummarize='on');

CREATE INDEX exclusions_by_period ON weekboard.exclusions USING btree (period_id);

CREATE INDEX group_ranges_by_segment ON weekboard.group_ranges USING btree (period_id, COALESCE(segment, ''::text), league, first_group);

CREATE INDEX guests_by_id ON weekboard.guests USING btree (guest_id);

CREATE INDEX hidden_users ON weekboard.users USING btree (user_id) WHERE hidden;

CREATE INDEX opt_outs_by_board ON weekboard.opt_outs USING btree (board_id, user_id);

CREATE INDEX opt_outs_by_user ON weekboard.opt_outs USING btree (user_id);

CREATE INDEX pending_webhook_messages ON weekboard.webhook_messages USING btree (next_attempt_at) WHERE (next_attempt_at IS NOT NULL);

CREATE INDEX periods_awaiting_carry ON weekboard.board_periods USING btree (board_id, label) WHERE ((NOT backlog_queued) AND (feeds_next OR (NOT predates_carry)));

CREATE INDEX periods_following_attributes ON weekboard.period_divisions USING btree (period_id) WHERE follows_attributes;

CREATE INDEX provisional_periods ON weekboard.period_divisions USING btree (period_id) WHERE is_provisional;

CREATE INDEX rejected_records_by_user ON weekboard.rejected_records USING btree (user_id);

CREATE INDEX retried_webhook_messages ON weekboard.webhook_messages USING btree (created_at) WHERE ((next_attempt_at IS NOT NULL) AND (attempts > 0));

CREATE INDEX scores_by_group ON weekboard.scores USING btree (period_id, group_id) WHERE (group_id IS NOT NULL);

CREATE INDEX scores_by_league ON weekboard.scores USING btree (user_id, board_id, label) WHERE (league IS NOT NULL);

CREATE INDEX scores_by_placed_group ON weekboard.scores USING btree (period_id, ((first_group + COALESCE(group_id, 0)))) WHERE (first_group IS NOT NULL);

CREATE INDEX unfinished_jobs ON weekboard.jobs USING btree (board_id, id) WHERE (finished_at IS NULL);

CREATE UNIQUE INDEX user_is_out_once ON weekboard.opt_outs USING btree (user_id, board_id) WHERE (back_at IS NULL);

CREATE INDEX vacated_places_by_group ON weekboard.vacated_places USING btree (period_id, group_id);

ALTER TABLE ONLY weekboard.board_closings
    ADD CONSTRAINT board_closings_board_id_fkey FOREIGN KEY (board_id) REFERENCES weekboard.boards(id);

ALTER TABLE ONLY weekboard.board_periods
    ADD CONSTRAINT board_periods_board_id_fkey FOREIGN KEY (board_id) REFERENCES weekboard.boards(id);

ALTER TABLE ONLY weekboard.carry_transfers
    ADD CONSTRAINT carry_transfers_period_id_fkey FOREIGN KEY (period_id) REFERENCES weekboard.board_periods(id) ON UPDATE CASCADE ON DELETE CASCADE NOT VALID;

ALTER TABLE ONLY weekboard.close_delays
    ADD CONSTRAINT close_delays_board_id_fkey FOREIGN KEY (board_id) REFERENCES weekboard.boards(id);

ALTER TABLE ONLY weekboard.cut_offs
    ADD CONSTRAINT cut_offs_period_id_fkey FOREIGN KEY (period_id) REFERENCES weekboard.board_periods(id) ON UPDATE CASCADE ON DELETE CASCADE;

ALTER TABLE ONLY weekboard.exclusions
    ADD CONSTRAINT exclusions_period_id_fkey FOREIGN KEY (period_id) REFERENCES weekboard.board_periods(id) ON UPDATE CASCADE ON DELETE CASCADE;

ALTER TABLE ONLY weekboard.group_ranges
    ADD CONSTRAINT group_ranges_period_id_fkey FOREIGN KEY (period_id) REFERENCES weekboard.board_periods(id) ON UPDATE CASCADE ON DELETE CASCADE NOT VALID;

ALTER TABLE ONLY weekboard.jobs
    ADD CONSTRAINT jobs_board_id_fkey FOREIGN KEY (board_id) REFERENCES weekboard.boards(id);

ALTER TABLE ONLY weekboard.period_divisions
    ADD CONSTRAINT period_divisions_period_id_fkey FOREIGN KEY (period_id) REFERENCES weekboard.board_periods(id) ON UPDATE CASCADE ON DELETE CASCADE NOT VALID;

ALTER TABLE ONLY weekboard.period_results
    ADD CONSTRAINT period_results_period_id_fkey FOREIGN KEY (period_id) REFERENCES weekboard.board_periods(id) ON UPDATE CASCADE ON DELETE CASCADE NOT VALID;

ALTER TABLE ONLY weekboard.recorded_rules
    ADD CONSTRAINT recorded_rules_period_id_fkey FOREIGN KEY (period_id) REFERENCES weekboard.board_periods(id) ON UPDATE CASCADE ON DELETE CASCADE;

ALTER TABLE ONLY weekboard.unmended_periods
    ADD CONSTRAINT unmended_periods_period_id_fkey FOREIGN KEY (period_id) REFERENCES weekboard.board_periods(id) ON UPDATE CASCADE ON DELETE CASCADE;

ALTER TABLE ONLY weekboard.vacated_places
    ADD CONSTRAINT vacated_places_period_id_fkey FOREIGN KEY (period_id) REFERENCES weekboard.board_periods(id) ON UPDATE CASCADE ON DELETE CASCADE NOT VALID;

REVOKE ALL ON FUNCTION weekboard._begin_batch(known_version integer, known_timeline text, lock_timeout text, period_ids integer[], user_ids text[], event_ids text[], kinds text[], occurred_ats timestamp with time zone[], OUT busy_periods integer[], OUT busy_users text[], OUT erased boolean[]) FROM PUBLIC;

GRANT SELECT ON TABLE weekboard._boards TO PUBLIC;

GRANT SELECT ON TABLE weekboard._migrations TO PUBLIC;

GRANT SELECT ON TABLE weekboard._test_clock TO PUBLIC;
