-- The same, unless a placement says otherwise. That is for a user's next place, and not for one in their past.
CREATE OR REPLACE FUNCTION weekboard._next_leagues(board integer, before_label text, user_ids text[])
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

COMMENT ON FUNCTION weekboard._next_leagues IS 'Private to Weekboard.';
