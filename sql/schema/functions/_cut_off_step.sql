-- The step of a ranked seat by its group's stored cut-offs. There is no row without them, or where ties go to the
-- earliest and the seat is right at one, since the user's id may then decide.
CREATE OR REPLACE FUNCTION weekboard._cut_off_step(period integer, seat_group integer, points double precision,
                                                   reached_at bigint)
RETURNS TABLE (step integer) LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN own <= last_promoted THEN 1 WHEN own >= first_demoted THEN -1 ELSE 0 END
    FROM (SELECT *, ARRAY[points * sign, coalesce(reached_at, 0)] AS own FROM weekboard.cut_offs) c
    WHERE period_id = period AND group_id = seat_group
      AND revision = (SELECT revision FROM weekboard.board_periods WHERE id = period)
      AND (reached_at IS NOT NULL AND own IN (last_promoted, first_demoted)) IS NOT TRUE
$$;

COMMENT ON FUNCTION weekboard._cut_off_step IS 'Private to Weekboard.';
