-- _step_without_rank, for a seat as it is stored; null if there is none in a league.
CREATE OR REPLACE FUNCTION weekboard._unranked_step(period integer, player text) RETURNS integer
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN (
        SELECT weekboard._step_without_rank(
            d.leagues -> s.league,
            CASE WHEN EXISTS (SELECT FROM weekboard.period_results WHERE period_id = period) THEN s.excluded
                 ELSE EXISTS (SELECT FROM weekboard.users WHERE user_id = player COLLATE "C" AND hidden) END,
            p.board_id, p.label, p.ends_at, player)
        FROM weekboard.scores s, weekboard.board_periods p, weekboard.period_divisions d
        WHERE s.user_id = player COLLATE "C" AND s.period_id = period AND s.league IS NOT NULL
          AND p.id = period AND d.period_id = period);
END
$$;

COMMENT ON FUNCTION weekboard._unranked_step IS 'Private to Weekboard.';
