-- A user's last seat in a league before a label: one step in the index scores_by_league, whatever their history.
-- The period's board is checked too, because the rows that a draft has replaced stay until they are swept up.
CREATE OR REPLACE FUNCTION weekboard._last_seat(board integer, before_label text, player text)
RETURNS TABLE (period_id integer, label text, group_id integer, league smallint, points double precision,
               reached_at bigint, is_ranked boolean)
LANGUAGE sql STABLE AS $$
    (
        SELECT period_id, label, weekboard._seat_group(first_group, group_id), league, points, reached_at,
               weekboard._is_ranked(excluded, points, tally)
        FROM weekboard.scores
        WHERE user_id = player COLLATE "C" AND board_id = board AND league IS NOT NULL
          AND label < before_label COLLATE "C"
          AND (SELECT p.board_id FROM weekboard.board_periods p WHERE id = period_id) = board
        ORDER BY label DESC LIMIT 1
    )
    UNION ALL
    (
        -- The rows of an earlier release name no board until they are mended.
        SELECT period_id, label, weekboard._seat_group(first_group, group_id), league, points, reached_at,
               weekboard._is_ranked(excluded, points, tally)
        FROM weekboard.scores
        WHERE EXISTS (SELECT FROM weekboard.unmended_periods)
          AND user_id = player COLLATE "C" AND board_id IS NULL AND league IS NOT NULL
          AND label < before_label COLLATE "C"
          AND (SELECT p.board_id FROM weekboard.board_periods p WHERE id = period_id) = board
        ORDER BY label DESC LIMIT 1
    )
    ORDER BY label DESC LIMIT 1
$$;

COMMENT ON FUNCTION weekboard._last_seat IS 'Private to Weekboard.';
