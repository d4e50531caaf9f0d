-- A user's seat in a divided period. For one who has none, what their first event would get, though in waves the
-- range cannot be known, and the points that they have if they have opted out. Steps that are not needed are not
-- even set up.
CREATE OR REPLACE FUNCTION weekboard._seat_of(
    period integer, player text, OUT first_group integer, OUT total_groups integer, OUT league smallint,
    OUT segment text, OUT reason text, OUT points double precision
) LANGUAGE plpgsql STABLE PARALLEL SAFE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    rules record;
BEGIN
    SELECT s.first_group, s.total_groups, coalesce(s.league, 0), s.segment, s.reason, s.points
    INTO first_group, total_groups, league, segment, reason, points
    FROM weekboard.scores s WHERE user_id = player COLLATE "C" AND period_id = period;
    IF first_group IS NOT NULL THEN
        RETURN;
    END IF;

    SELECT board_id, label, groups_per_wave, segment_by, idleness, jsonb_array_length(leagues) - 1 AS top INTO rules
    FROM weekboard.board_periods JOIN weekboard.period_divisions ON period_id = id WHERE id = period;
    league := 0;
    IF rules.top > 0 THEN
        SELECT least(due.league, rules.top), due.reason INTO league, reason
        FROM weekboard._due_leagues(rules.board_id, rules.label, rules.idleness, ARRAY[player]) due;
    END IF;
    IF rules.groups_per_wave IS NULL THEN
        SELECT g.first_group, g.total_groups, own.segment INTO first_group, total_groups, segment
        FROM weekboard._segment_of(rules.segment_by, player) own
        LEFT JOIN weekboard.group_ranges g
            ON period_id = period AND coalesce(g.segment, '') = coalesce(own.segment, '')
               AND g.league = _seat_of.league;
    END IF;
END
$$;

COMMENT ON FUNCTION weekboard._seat_of IS 'Private to Weekboard.';
