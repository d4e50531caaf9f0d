-- The step of a seat that has no rank. One who is hidden stays, and one who has opted out goes down if they left from
-- the demotion zone. Any other seat is empty, and is judged by its 0 points.
CREATE OR REPLACE FUNCTION weekboard._step_without_rank(
    league jsonb, is_hidden boolean, board integer, label text, ends_at timestamptz, player text
) RETURNS integer LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN CASE WHEN is_hidden THEN 0 ELSE coalesce(
        -- A provisional seat may since have moved to a league that nobody leaves downward.
        (SELECT CASE WHEN demoted_in = label COLLATE "C" AND (league ? 'stay_min' OR league -> 'demote' > '0')
                     THEN -1 ELSE 0 END
         FROM weekboard.opt_outs
         WHERE board_id = board AND user_id = player COLLATE "C" AND weekboard._is_out(out_at, back_at, ends_at)),
        weekboard._step(league, NULL, NULL, NULL, 0, -1)) END;
END
$$;

COMMENT ON FUNCTION weekboard._step_without_rank IS 'Private to Weekboard.';
