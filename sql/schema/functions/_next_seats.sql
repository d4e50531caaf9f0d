-- Gives out seats in these leagues and segments, in this order. It holds the period's counters until the commit,
-- so a rollback takes no seat. Without waves, a league or a segment is one wave that never fills.
-- Plans are made once, perhaps while a table is nearly empty, so sequential scans are ruled out.
CREATE OR REPLACE FUNCTION weekboard._next_seats(period integer, levels integer[], segments text[])
RETURNS TABLE (turn bigint, first_group integer, total_groups integer)
LANGUAGE plpgsql VOLATILE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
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

COMMENT ON FUNCTION weekboard._next_seats IS 'Private to Weekboard.';
