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
    seats AS MATERIALIZED (
        SELECT u.user_id, u.turn, s.period_id, s.group_id, s.league,
               -- An opt-out may have kept them out of the ranking.
               CASE WHEN is_ranked AND (SELECT true FROM weekboard.opt_outs o
                                        WHERE board_id = board AND o.user_id = u.user_id COLLATE "C" LIMIT 1) IS NULL
                    THEN (SELECT step FROM weekboard._cut_off_step(s.period_id, s.group_id, points, reached_at))
               END AS step
        FROM unnest(user_ids) WITH ORDINALITY AS u (user_id, turn)
        LEFT JOIN weekboard._last_seat(board, before_label, u.user_id) s ON true
    ),
    last_seats AS (
        SELECT user_id, turn, period_id, league, step FROM seats WHERE step IS NOT NULL OR period_id IS NULL
        UNION ALL
        SELECT ranked.* FROM (
            SELECT array_agg(user_id), array_agg(turn), array_agg(period_id), array_agg(group_id), array_agg(league)
            FROM seats WHERE step IS NULL AND period_id IS NOT NULL HAVING count(*) > 0
        ) AS rest (user_ids, turns, period_ids, group_ids, leagues),
        weekboard._ranked_steps(rest.user_ids, turns, period_ids, group_ids, leagues) ranked
    ),
    outcomes AS MATERIALIZED (
        SELECT s.user_id, s.turn, s.period_id AS source_id,
               coalesce(s.league, retained.league - retained.step, 0) AS last_league,
               coalesce(s.step, retained.step) AS step,
               CASE WHEN idleness IS NOT NULL THEN coalesce(
                   (SELECT ends_at FROM weekboard.board_periods WHERE id = s.period_id), retained.idle_since)
               END AS idle_since,
               (SELECT max(coalesce(o.back_at, 'infinity')) FROM weekboard.opt_outs o
                WHERE board_id = board AND o.user_id = s.user_id COLLATE "C"
                  AND out_at < (idleness ->> 'ends_at')::timestamptz AND idleness IS NOT NULL
                  AND last_seated_in < before_label COLLATE "C") AS back_at
        FROM last_seats s
        LEFT JOIN LATERAL (
            SELECT * FROM weekboard.retained_leagues r
            WHERE s.period_id IS NULL AND r.user_id = s.user_id COLLATE "C" AND board_id = board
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
