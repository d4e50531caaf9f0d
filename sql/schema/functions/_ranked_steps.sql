-- The step of each of these seats, which are given side by side, by the ranking of its group. Each group is ranked
-- once, for all who come from it. Setting that up takes longer than thirty lookups of a cut-off, so it is a function
-- that is not inlined, and costs nothing unless it is called.
CREATE OR REPLACE FUNCTION weekboard._ranked_steps(user_ids text[], turns bigint[], period_ids integer[],
                                                   group_ids integer[], leagues smallint[])
RETURNS TABLE (user_id text, turn bigint, period_id integer, league smallint, step integer)
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 10
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH sources AS MATERIALIZED (
        SELECT period_id, group_id, league, array_agg(user_id) AS members, array_agg(turn) AS their_turns
        FROM unnest(user_ids, turns, period_ids, group_ids, leagues) AS u (user_id, turn, period_id, group_id, league)
        GROUP BY 1, 2, 3
    )
    SELECT u.user_id, u.turn, period_id, league,
           coalesce(steps[array_position(movers, u.user_id COLLATE "C")],
                    weekboard._unranked_step(period_id, u.user_id), 0)
    FROM sources
    CROSS JOIN LATERAL (
        SELECT array_agg(r.user_id) AS movers, array_agg(r.step) AS steps FROM weekboard._ranks r
        WHERE r.period_id = sources.period_id AND r.group_id = sources.group_id AND r.user_id = ANY (members)
    ) moves
    CROSS JOIN unnest(members, their_turns) AS u (user_id, turn);
END
$$;

COMMENT ON FUNCTION weekboard._ranked_steps IS 'Private to Weekboard.';
