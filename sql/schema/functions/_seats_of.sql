-- These users' seats in a divided period. For one who has none, what their first event would get, though in waves the
-- range cannot be known, and the points that they have if they have opted out. `turn` is the user's position in
-- user_ids, and the rows come in any order. Steps that are not needed are not even set up.
CREATE OR REPLACE FUNCTION weekboard._seats_of(period integer, user_ids text[])
RETURNS TABLE (turn bigint, first_group integer, total_groups integer, league smallint, segment text, reason text,
               points double precision)
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 10
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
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

COMMENT ON FUNCTION weekboard._seats_of IS 'Private to Weekboard.';
