-- Every place in a ranking. In a final period, those of users who were hidden or erased later are gaps.
-- The lateral join makes each period a parameter, so that it reads one branch through that branch's index.
CREATE OR REPLACE VIEW weekboard._places AS
SELECT p.id AS period_id, group_id, user_id, league, points, own_points, carried_points, tally, reached_at, sort_id,
       is_gap, sign, points * sign AS sort_points, weekboard._tiebreak(reached_at, sort_id) COLLATE "C" AS tiebreak,
       segment
FROM weekboard.board_periods p
CROSS JOIN LATERAL (
    SELECT weekboard._sign(settings) AS sign,
           (SELECT min(user_id) IS NOT NULL FROM weekboard.opt_outs WHERE board_id = p.board_id) AS has_opt_outs
    FROM weekboard.boards WHERE id = p.board_id
    -- Keeps these from being worked out again for each place.
    OFFSET 0
) b
LEFT JOIN weekboard.period_divisions d ON d.period_id = p.id
LEFT JOIN weekboard.period_results r ON r.period_id = p.id
CROSS JOIN LATERAL (
    SELECT group_id, user_id, league, points, own_points, carried_points, tally, reached_at, user_id AS sort_id,
           u.user_id IS NOT NULL AS is_gap, segment
    FROM (
        SELECT group_id, user_id, league, points, own_points, carried_points, tally, reached_at, segment
        FROM weekboard.scores
        WHERE d.period_id IS NULL AND period_id = p.id AND group_id IS NOT NULL AND NOT excluded
        UNION ALL
        SELECT weekboard._seat_group(first_group, group_id), user_id, league, points, own_points, carried_points,
               tally, reached_at, segment
        FROM weekboard.scores
        WHERE d.period_id IS NOT NULL AND period_id = p.id AND first_group IS NOT NULL
          AND weekboard._is_ranked(excluded, points, tally)
    ) s
    LEFT JOIN (SELECT user_id FROM weekboard.users WHERE hidden) u USING (user_id)
    WHERE (u.user_id IS NULL OR r.period_id IS NOT NULL)
      AND (NOT has_opt_outs OR (
          SELECT true FROM weekboard.opt_outs o
          WHERE o.board_id = p.board_id AND o.user_id = s.user_id AND weekboard._is_out(out_at, back_at, p.ends_at)
      ) IS NULL)
    UNION ALL
    SELECT group_id, NULL::text COLLATE "C", NULL, points, NULL, NULL, NULL, reached_at, sort_id, true, NULL
    FROM weekboard.vacated_places WHERE r.period_id IS NOT NULL AND period_id = p.id
) place;

COMMENT ON VIEW weekboard._places IS 'Private to Weekboard.';
