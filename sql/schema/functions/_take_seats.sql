-- Seats those of these users who have no row in a period, in this order. The caller then writes their rows. Those who
-- have opted out come back without a seat.
-- A volatile function reads with new snapshots. That of the calling statement may be older than its locks, and still
-- show a row that a merge or an erasure has deleted since.
CREATE OR REPLACE FUNCTION weekboard._take_seats(period integer, user_ids text[])
RETURNS TABLE (user_id text, first_group integer, total_groups integer, league smallint, board_id integer,
               placed_version integer, inherited_league smallint, segment text, reason text)
-- With the default of 1,000 rows, a batch's statement seemed so costly that it was planned anew each time, in 0.5 ms.
ROWS 10
LANGUAGE plpgsql VOLATILE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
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

COMMENT ON FUNCTION weekboard._take_seats IS 'Private to Weekboard.';
