-- Takes a user out of a board from :now on, unless they are out. :period_id is the running period, if it has opened.
WITH
seat AS MATERIALIZED (
    SELECT {{seat_group}} AS group_id FROM weekboard.scores
    WHERE user_id = :user_id AND period_id = :period_id AND league IS NOT NULL
),
standing AS (
    SELECT coalesce((SELECT step FROM weekboard._ranks
                     WHERE period_id = :period_id AND group_id = (SELECT group_id FROM seat) AND user_id = :user_id),
                    weekboard._unranked_step(:period_id, :user_id)) AS step
    FROM seat
)

INSERT INTO weekboard.opt_outs (user_id, board_id, out_at, last_seated_in, demoted_in)
SELECT :user_id, :board_id,
       -- Another instance's clock may have been ahead.
       greatest(:now, (SELECT max(back_at) FROM weekboard.opt_outs WHERE user_id = :user_id AND board_id = :board_id)),
       coalesce((SELECT label FROM weekboard._last_seat(:board_id, '~', :user_id)), ''),
       (SELECT :label FROM standing WHERE step < 0)
ON CONFLICT DO NOTHING
