-- A user's league and range of groups in a period with waves or leagues. For one who has no seat, those that their
-- first event would get, though in waves the range cannot be known. Steps that are not needed are not even set up.
CREATE OR REPLACE FUNCTION weekboard._seat_of(
    period integer, player text, OUT first_group integer, OUT total_groups integer, OUT league smallint
) LANGUAGE plpgsql STABLE PARALLEL SAFE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    rules record;
BEGIN
    SELECT s.first_group, s.total_groups, coalesce(s.league, 0) INTO first_group, total_groups, league
    FROM weekboard.scores s WHERE user_id = player COLLATE "C" AND period_id = period;
    IF first_group IS NOT NULL THEN
        RETURN;
    END IF;

    SELECT board_id, label, groups_per_wave, jsonb_array_length(leagues) - 1 AS top INTO rules
    FROM weekboard.board_periods JOIN weekboard.period_divisions ON period_id = id WHERE id = period;
    league := 0;
    IF rules.top > 0 THEN
        SELECT least(due.league, rules.top) INTO league
        FROM weekboard._due_leagues(rules.board_id, rules.label, ARRAY[player]) due;
    END IF;
    IF rules.groups_per_wave IS NULL THEN
        SELECT g.first_group, g.total_groups INTO first_group, total_groups
        FROM weekboard.group_ranges g WHERE period_id = period AND g.league = _seat_of.league;
    END IF;
END
$$;

COMMENT ON FUNCTION weekboard._seat_of IS 'Private to Weekboard.';
