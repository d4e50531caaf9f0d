-- Places those of these users who are new to a period, in this order. The caller then writes their rows.
CREATE OR REPLACE FUNCTION weekboard._place(period integer, user_ids text[])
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

COMMENT ON FUNCTION weekboard._place IS 'Private to Weekboard.';
