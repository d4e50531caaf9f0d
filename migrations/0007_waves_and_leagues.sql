-- Waves and leagues are one mechanism: a user's first score gives their row a range of groups, and the hash
-- picks within it. Such a row's public group is first_group + group_id. Other rows leave these null.
ALTER TABLE weekboard.scores ADD COLUMN first_group integer,
    -- From 0, the lowest.
    ADD COLUMN league smallint,
    -- The rules_version under which the league was worked out; null if a placement set it.
    ADD COLUMN placed_version integer;

-- Only for periods with waves or leagues.
CREATE TABLE weekboard.period_divisions (
    period_id integer PRIMARY KEY REFERENCES weekboard.board_periods ON DELETE CASCADE,
    group_size integer NOT NULL,
    groups_per_wave integer,
    leagues jsonb,
    -- Until the period before is final, and those whose league came out otherwise have been moved.
    is_provisional boolean NOT NULL
);
CREATE INDEX provisional_periods ON weekboard.period_divisions (period_id) WHERE is_provisional;

-- A wave, or without waves, a whole league.
CREATE TABLE weekboard.group_ranges (
    period_id integer NOT NULL REFERENCES weekboard.board_periods ON DELETE CASCADE,
    first_group integer NOT NULL,
    total_groups integer NOT NULL,
    -- 0 without leagues.
    league smallint NOT NULL,
    -- How many have been given out, vacated ones included.
    places integer NOT NULL,
    PRIMARY KEY (period_id, first_group)
) WITH (fillfactor = 70);
CREATE INDEX group_ranges_by_league ON weekboard.group_ranges (period_id, league, first_group);

-- The league of a user's next new place.
CREATE TABLE weekboard.placements (
    user_id text COLLATE "C" NOT NULL,
    board_id integer NOT NULL,
    league smallint NOT NULL,
    PRIMARY KEY (user_id, board_id)
);

-- The league that follows from a user's last place, once keep_periods has dropped that.
CREATE TABLE weekboard.retained_leagues (
    user_id text COLLATE "C" NOT NULL,
    board_id integer NOT NULL,
    league smallint NOT NULL,
    PRIMARY KEY (user_id, board_id)
);

-- Side by side with user_ids, where the hash alone does not give the group.
ALTER TABLE weekboard.changes ADD COLUMN group_ids integer[], ALTER group_ids SET STORAGE EXTERNAL;

-- Every place in a ranking. In a final period, those of users who were hidden or erased later are gaps.
-- The lateral join makes each period a parameter, so that it reads one branch through that branch's index.
CREATE VIEW weekboard._places AS
SELECT p.id AS period_id, place.*, sign, points * sign AS sort_points,
       weekboard._tiebreak(reached_at, sort_id) COLLATE "C" AS tiebreak
FROM weekboard.board_periods p
CROSS JOIN LATERAL (SELECT weekboard._sign(settings) AS sign FROM weekboard.boards WHERE id = p.board_id OFFSET 0) b
LEFT JOIN weekboard.period_divisions d ON d.period_id = p.id
LEFT JOIN weekboard.period_results r ON r.period_id = p.id
CROSS JOIN LATERAL (
    SELECT group_id, user_id, league, points, own_points, carried_points, tally, reached_at, user_id AS sort_id,
           u.user_id IS NOT NULL AS is_gap
    FROM (
        SELECT group_id, user_id, league, points, own_points, carried_points, tally, reached_at FROM weekboard.scores
        WHERE d.period_id IS NULL AND period_id = p.id AND group_id IS NOT NULL AND NOT excluded
        UNION ALL
        SELECT first_group + coalesce(group_id, 0), user_id, league, points, own_points, carried_points, tally,
               reached_at
        FROM weekboard.scores
        WHERE d.period_id IS NOT NULL AND period_id = p.id AND first_group IS NOT NULL AND NOT excluded
    ) s
    LEFT JOIN (SELECT user_id FROM weekboard.users WHERE hidden) u USING (user_id)
    WHERE u.user_id IS NULL OR r.period_id IS NOT NULL
    UNION ALL
    SELECT group_id, NULL::text COLLATE "C", NULL, points, NULL, NULL, NULL, reached_at, sort_id, true
    FROM weekboard.vacated_places WHERE r.period_id IS NOT NULL AND period_id = p.id
) place;

-- 1 up, -1 down or 0, as Zones in src/rules/league.rs; null without a league.
CREATE FUNCTION weekboard._step(league jsonb, group_size integer, players bigint, rank bigint, may_rise boolean)
RETURNS integer LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN league IS NULL THEN NULL
            WHEN rank <= ((league -> 'promote')::bigint * players + group_size - 1) / group_size AND may_rise THEN 1
            WHEN rank > players - (league -> 'demote')::bigint * players / group_size THEN -1
            ELSE 0 END;

-- The window partitions by group_id, so that a filter on it is pushed below and reaches the index.
CREATE VIEW weekboard._ranks AS
SELECT p.id AS period_id, p.board_id, p.label, ranked.*, d.leagues -> league ->> 'name' AS league_name,
       weekboard._step(d.leagues -> league, d.group_size, players, rank, points > 0 OR sign > 0) AS step
FROM weekboard.board_periods p
LEFT JOIN weekboard.period_divisions d ON d.period_id = p.id
CROSS JOIN LATERAL (
    SELECT group_id, user_id, league, points, own_points, carried_points, is_gap, sign,
           rank() OVER by_points AS rank,
           count(*) OVER (by_points ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS players
    FROM weekboard._places WHERE period_id = p.id
    WINDOW by_points AS (PARTITION BY group_id ORDER BY sort_points, tiebreak)
) ranked;

COMMENT ON VIEW weekboard._places IS 'Private to Weekboard.';
COMMENT ON VIEW weekboard._ranks IS 'Private to Weekboard.';

-- The league that each user's last place before a label leads to, and that place's period. The users come
-- back in any order. One without such a place has what was retained of a dropped one, or the lowest.
CREATE FUNCTION weekboard._earned_leagues(board integer, before_label text, user_ids text[])
RETURNS TABLE (user_id text, turn bigint, league integer, source_id integer) LANGUAGE sql STABLE AS $$
    WITH sources AS MATERIALIZED (
        -- Each group is ranked once, for all who come from it.
        SELECT s.period_id, s.group_id, s.league, array_agg(u.user_id) AS user_ids, array_agg(u.turn) AS turns
        FROM unnest(user_ids) WITH ORDINALITY AS u (user_id, turn)
        LEFT JOIN LATERAL (
            SELECT period_id, first_group + group_id AS group_id, league FROM weekboard.scores
            WHERE user_id = u.user_id COLLATE "C" AND league IS NOT NULL AND label < before_label COLLATE "C"
              AND (SELECT board_id FROM weekboard.board_periods WHERE id = period_id) = board
            ORDER BY label DESC LIMIT 1
        ) s ON true
        GROUP BY 1, 2, 3
    )
    SELECT u.user_id, u.turn,
           coalesce(sources.league + coalesce(steps[array_position(movers, u.user_id COLLATE "C")], 0),
                    (SELECT league FROM weekboard.retained_leagues
                     WHERE user_id = u.user_id COLLATE "C" AND board_id = board), 0),
           sources.period_id
    FROM sources,
    LATERAL (
        SELECT array_agg(r.user_id) AS movers, array_agg(step) AS steps FROM weekboard._ranks r
        WHERE r.period_id = sources.period_id AND r.group_id = sources.group_id AND r.user_id = ANY (sources.user_ids)
    ) moves,
    unnest(sources.user_ids, sources.turns) AS u (user_id, turn)
$$;

-- The same, unless a placement says otherwise. That is for a user's next place, and not for one in their past.
CREATE FUNCTION weekboard._next_leagues(board integer, before_label text, user_ids text[])
RETURNS TABLE (user_id text, turn bigint, league integer, is_placed boolean) LANGUAGE sql STABLE AS $$
    SELECT e.user_id, e.turn, coalesce(placed.league, e.league), placed.league IS NOT NULL
    FROM weekboard._earned_leagues(board, before_label, user_ids) e
    LEFT JOIN LATERAL (
        SELECT league FROM weekboard.placements p
        WHERE user_id = e.user_id COLLATE "C" AND board_id = board AND (
            -- By the placement's own id, so that this runs only for the few who have one.
            SELECT count(*) = 0 FROM weekboard.scores
            WHERE user_id = p.user_id AND league IS NOT NULL AND label > before_label COLLATE "C"
              AND (SELECT board_id FROM weekboard.board_periods WHERE id = period_id) = board)
        OFFSET 0
    ) placed ON true
$$;

-- Gives out places in these leagues, in this order. It holds the period's counters until the commit,
-- so a rollback takes no place. Without waves, a league is one wave that never fills.
CREATE FUNCTION weekboard._seat(period integer, levels integer[])
RETURNS TABLE (turn bigint, first_group integer, total_groups integer)
LANGUAGE plpgsql VOLATILE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    wave_groups integer;
    wave_places bigint;
BEGIN
    SELECT coalesce(groups_per_wave, 1), coalesce(groups_per_wave::bigint * group_size, 1::bigint << 40)
    INTO wave_groups, wave_places FROM weekboard.period_divisions WHERE period_id = period FOR NO KEY UPDATE;
    RETURN QUERY
    WITH seats AS (
        SELECT turn, level, open.first_group, open.total_groups,
               coalesce(open.places, wave_places) + row_number() OVER (PARTITION BY level ORDER BY turn) - 1 AS seat
        FROM unnest(levels) WITH ORDINALITY AS u (level, turn)
        LEFT JOIN LATERAL (
            -- With "=", the planner may walk back through every league's waves by the primary key.
            SELECT * FROM weekboard.group_ranges WHERE period_id = period AND league BETWEEN level AND level
            ORDER BY league DESC, first_group DESC LIMIT 1
        ) open ON true
    ),
    waves AS MATERIALIZED (
        SELECT level, array_agg(turn) AS turns, (max(seat) % wave_places + 1)::integer AS places,
               CASE WHEN seat / wave_places = 0 THEN min(total_groups) ELSE wave_groups END AS total_groups,
               CASE WHEN seat / wave_places = 0 THEN min(first_group)
               ELSE coalesce((SELECT first_group + total_groups FROM weekboard.group_ranges WHERE period_id = period
                              ORDER BY first_group DESC LIMIT 1), 0)
                    + wave_groups * (count(*) FILTER (WHERE seat / wave_places > 0) OVER (ORDER BY min(turn)) - 1)
               END::integer AS first_group
        FROM seats GROUP BY level, seat / wave_places
    ),
    counted AS (
        INSERT INTO weekboard.group_ranges (period_id, first_group, total_groups, league, places)
        SELECT period, first_group, total_groups, level, places FROM waves
        ON CONFLICT (period_id, first_group) DO UPDATE SET places = excluded.places
    )
    SELECT unnest(turns), first_group, total_groups FROM waves;
END
$$;

-- Places those of these users who are new to a period, in this order. The caller then writes their rows.
CREATE FUNCTION weekboard._place(period integer, user_ids text[])
RETURNS TABLE (user_id text, first_group integer, total_groups integer, league smallint, placed_version integer)
LANGUAGE plpgsql VOLATILE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    board integer;
    own_label text;
    top integer;
    version integer;
    levels integer[];
    by_hand boolean[];
BEGIN
    SELECT board_id, label, jsonb_array_length(leagues) - 1, (SELECT rules_version FROM weekboard.installation)
    INTO board, own_label, top, version
    FROM weekboard.board_periods JOIN weekboard.period_divisions ON period_id = id WHERE id = period;
    -- The slow part comes before the lock, so that writers do it side by side.
    IF top IS NOT NULL THEN
        SELECT array_agg(least(league, top) ORDER BY turn), array_agg(is_placed ORDER BY turn) INTO levels, by_hand
        FROM weekboard._next_leagues(board, own_label, user_ids);
    END IF;

    PERFORM FROM weekboard.period_divisions WHERE period_id = period FOR NO KEY UPDATE;
    -- Some may have a place already, or have got one from another batch meanwhile.
    SELECT array_agg(u), array_agg(coalesce(level, 0)), array_agg(is_placed) INTO user_ids, levels, by_hand
    FROM unnest(user_ids, levels, by_hand) AS newcomers (u, level, is_placed)
    WHERE (SELECT true FROM weekboard.scores WHERE user_id = u AND period_id = period) IS NULL;
    IF true = ANY (by_hand) THEN
        DELETE FROM weekboard.placements USING unnest(user_ids, levels, by_hand) AS used (u, level, is_placed)
        WHERE user_id = u AND board_id = board AND least(league, top) = level AND is_placed;
    END IF;

    RETURN QUERY
    SELECT u, seats.first_group, seats.total_groups, CASE WHEN top IS NOT NULL THEN level END::smallint,
           CASE WHEN NOT is_placed THEN version END
    FROM weekboard._seat(period, levels) seats
    FULL JOIN unnest(user_ids, levels, by_hand) WITH ORDINALITY AS newcomers (u, level, is_placed, turn) USING (turn);
END
$$;

-- The group that a user is in, or would be in with their first event where that can be known.
CREATE FUNCTION weekboard._group_in(board text, period text, user_id text) RETURNS integer
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN d.period_id IS NULL THEN weekboard.group_of($3, p.label, p.total_groups) ELSE coalesce(
        (SELECT s.first_group + s.group_id FROM weekboard.scores s
         WHERE s.user_id = $3 COLLATE "C" AND s.period_id = p.id),
        (SELECT g.first_group + weekboard.group_of($3, p.label, g.total_groups)
         FROM weekboard._next_leagues(b.id, p.label, ARRAY[$3]) n
         JOIN weekboard.group_ranges g
           ON g.period_id = p.id AND g.league = least(n.league, jsonb_array_length(d.leagues) - 1)
         WHERE d.groups_per_wave IS NULL)) END
    FROM weekboard._boards b
    JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label = $2 COLLATE "C"
    LEFT JOIN weekboard.period_divisions d ON d.period_id = p.id
    WHERE b.name = $1 COLLATE "C"
$$;

COMMENT ON FUNCTION weekboard._step IS 'Private to Weekboard.';
COMMENT ON FUNCTION weekboard._earned_leagues IS 'Private to Weekboard.';
COMMENT ON FUNCTION weekboard._next_leagues IS 'Private to Weekboard.';
COMMENT ON FUNCTION weekboard._seat IS 'Private to Weekboard.';
COMMENT ON FUNCTION weekboard._place IS 'Private to Weekboard.';
COMMENT ON FUNCTION weekboard._group_in IS 'Private to Weekboard.';
