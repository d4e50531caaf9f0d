-- Seats those of these users who have no row in a period, in this order. The caller then writes their rows.
-- A volatile function reads with new snapshots. That of the calling statement may be older than its locks, and still
-- show a row that a merge or an erasure has deleted since.
CREATE OR REPLACE FUNCTION weekboard._take_seats(period integer, user_ids text[])
RETURNS TABLE (user_id text, first_group integer, total_groups integer, league smallint, board_id integer,
               placed_version integer, inherited_league smallint)
LANGUAGE plpgsql VOLATILE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    board integer;
    own_label text;
    top integer;
    version integer;
    levels integer[];
    placed_levels smallint[];
    by_hand boolean[];
BEGIN
    user_ids := ARRAY(SELECT u FROM unnest(user_ids) AS u
                      WHERE (SELECT true FROM weekboard.scores WHERE user_id = u AND period_id = period) IS NULL);
    IF user_ids = '{}' THEN
        RETURN;
    END IF;

    -- These stay null without leagues.
    SELECT board_id, label, jsonb_array_length(leagues) - 1, (SELECT rules_version FROM weekboard.installation)
    INTO board, own_label, top, version
    FROM weekboard.board_periods JOIN weekboard.period_divisions ON period_id = id
    WHERE id = period AND leagues IS NOT NULL;
    -- The slow part comes before the lock, so that writers do it side by side.
    IF top IS NOT NULL THEN
        SELECT array_agg(least(league, top) ORDER BY turn), array_agg(placed ORDER BY turn),
               array_agg(is_by_hand ORDER BY turn)
        INTO levels, placed_levels, by_hand
        FROM weekboard._due_leagues(board, own_label, user_ids);
    END IF;

    PERFORM FROM weekboard.period_divisions WHERE period_id = period FOR NO KEY UPDATE;
    -- Another batch may have seated some of them meanwhile.
    SELECT array_agg(u), array_agg(coalesce(level, 0)), array_agg(placed), array_agg(is_by_hand)
    INTO user_ids, levels, placed_levels, by_hand
    FROM unnest(user_ids, levels, placed_levels, by_hand) AS newcomers (u, level, placed, is_by_hand)
    WHERE (SELECT true FROM weekboard.scores WHERE user_id = u AND period_id = period) IS NULL;
    IF 0 <= ANY (placed_levels) THEN
        DELETE FROM weekboard.placements USING unnest(user_ids, placed_levels) AS used (u, placed)
        WHERE user_id = u AND board_id = board AND league = placed;
    END IF;

    RETURN QUERY
    SELECT u, seats.first_group, seats.total_groups, CASE WHEN top IS NOT NULL THEN level END::smallint, board,
           CASE WHEN NOT is_by_hand THEN version END, placed
    FROM weekboard._next_seats(period, levels) seats
    FULL JOIN unnest(user_ids, levels, placed_levels, by_hand) WITH ORDINALITY
         AS newcomers (u, level, placed, is_by_hand, turn) USING (turn);
END
$$;

COMMENT ON FUNCTION weekboard._take_seats IS 'Private to Weekboard.';
