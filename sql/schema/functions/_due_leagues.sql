-- The league that is due to each of these users in the period with this label, and why. Writers, readers, merges,
-- rebuilds and verify all ask here. The label '~' stands for a period after all others.
--
--   turn        The user's position in user_ids. The rows come in any order.
--   league      What a new seat would get. The caller caps it at the period's highest league.
--   reason      Why.
--   earned      What follows from their last seat, or was retained of a dropped one, after idleness; else the lowest.
--   step        That seat's outcome; null if they never had one.
--   has_idled   Whether idleness has cost them a league.
--   back_at     When they last came back from opting out, which is infinity while they are out.
--   source_id   The period of that seat, if it is still there.
--   placed      The league of their placement, if a new seat would use one up.
--   is_by_hand  Whether that overrides what they earned. One that a merge brought can only raise it.
CREATE OR REPLACE FUNCTION weekboard._due_leagues(board integer, before_label text, idleness jsonb, user_ids text[])
RETURNS TABLE (user_id text, turn bigint, league integer, reason text, earned integer, step integer,
               has_idled boolean, back_at timestamptz, source_id integer, placed smallint, is_by_hand boolean)
LANGUAGE sql STABLE AS $$
    WITH
    -- Each group is ranked once, for all who come from it.
    sources AS MATERIALIZED (
        SELECT s.period_id, s.group_id, s.league, array_agg(u.user_id) AS user_ids, array_agg(u.turn) AS turns
        FROM unnest(user_ids) WITH ORDINALITY AS u (user_id, turn)
        LEFT JOIN weekboard._last_seat(board, before_label, u.user_id) s ON true
        GROUP BY 1, 2, 3
    ),
    outcomes AS MATERIALIZED (
        SELECT u.user_id, u.turn, sources.period_id AS source_id,
               coalesce(sources.league, retained.league - retained.step, 0) AS last_league,
               CASE WHEN sources.period_id IS NULL THEN retained.step
                    ELSE coalesce(steps[array_position(movers, u.user_id COLLATE "C")],
                                  weekboard._unranked_step(sources.period_id, u.user_id), 0) END AS step,
               CASE WHEN idleness IS NOT NULL THEN coalesce(
                   (SELECT ends_at FROM weekboard.board_periods WHERE id = sources.period_id), retained.idle_since)
               END AS idle_since,
               (SELECT max(coalesce(o.back_at, 'infinity')) FROM weekboard.opt_outs o
                WHERE board_id = board AND o.user_id = u.user_id COLLATE "C"
                  AND out_at < (idleness ->> 'ends_at')::timestamptz AND idleness IS NOT NULL
                  AND last_seated_in < before_label COLLATE "C") AS back_at
        FROM sources
        CROSS JOIN LATERAL (
            SELECT array_agg(r.user_id) AS movers, array_agg(r.step) AS steps FROM weekboard._ranks r
            WHERE r.period_id = sources.period_id AND r.group_id = sources.group_id
              AND r.user_id = ANY (sources.user_ids)
        ) moves
        CROSS JOIN unnest(sources.user_ids, sources.turns) AS u (user_id, turn)
        LEFT JOIN LATERAL (
            SELECT * FROM weekboard.retained_leagues r
            WHERE sources.period_id IS NULL AND r.user_id = u.user_id COLLATE "C" AND board_id = board
            -- Keeps this a lookup by key, like the next.
            OFFSET 0
        ) retained ON true
    ),
    earnings AS MATERIALIZED (
        SELECT *, CASE WHEN idle_since IS NULL THEN outcome
                       ELSE weekboard._after_idleness(outcome, greatest(idle_since, back_at), idleness) END AS earned
        FROM (SELECT *, last_league + coalesce(step, 0) AS outcome FROM outcomes) o
    )
    SELECT user_id, turn, CASE WHEN is_by_hand THEN placed ELSE greatest(earned, placed) END,
           weekboard._reason(step, earned < outcome, earned, placed, is_by_hand), earned, step, earned < outcome,
           back_at, source_id, placed, is_by_hand IS TRUE
    FROM earnings
    LEFT JOIN LATERAL (
        SELECT league AS placed, NOT is_inherited AS is_by_hand FROM weekboard.placements p
        WHERE p.user_id = earnings.user_id COLLATE "C" AND board_id = board
          -- It is for the user's next seat, and not for one in their past.
          AND (SELECT label > before_label COLLATE "C" FROM weekboard._last_seat(board, '~', p.user_id)) IS NOT TRUE
        -- Keeps this a lookup by key. As a join, it could read all of a board's placements for one user.
        OFFSET 0
    ) placement ON true
$$;

COMMENT ON FUNCTION weekboard._due_leagues IS 'Private to Weekboard.';
