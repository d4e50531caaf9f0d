-- The league that each user's last place before a label leads to, and that place's period. The users come
-- back in any order. One without such a place has what was retained of a dropped one, or the lowest.
CREATE OR REPLACE FUNCTION weekboard._earned_leagues(board integer, before_label text, user_ids text[])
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

COMMENT ON FUNCTION weekboard._earned_leagues IS 'Private to Weekboard.';
