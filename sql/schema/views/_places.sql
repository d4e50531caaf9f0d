-- Every place in a ranking. In a final period, those of users who were hidden or erased later are gaps.
-- The lateral join makes each period a parameter, so that it reads one branch through that branch's index.
CREATE OR REPLACE VIEW weekboard._places AS
SELECT p.id AS period_id, place.*, sign, points * sign AS sort_points,
       weekboard._tiebreak(reached_at, sort_id) COLLATE "C" AS tiebreak
FROM weekboard.board_periods p
-- OFFSET 0 keeps the settings from being unpacked again for each place.
CROSS JOIN LATERAL (SELECT weekboard._sign(settings) AS sign FROM weekboard.boards WHERE id = p.board_id OFFSET 0) b
LEFT JOIN weekboard.period_divisions d ON d.period_id = p.id
LEFT JOIN weekboard.period_results r ON r.period_id = p.id
CROSS JOIN LATERAL (
    SELECT group_id, user_id, league, points, own_points, carried_points, tally, reached_at, user_id AS sort_id,
           u.user_id IS NOT NULL AS is_gap
    FROM (
        SELECT group_id, user_id, league, points, own_points, carried_points, tally, reached_at FROM weekboard.scores
        WHERE d.period_id IS NULL AND period_id = p.id AND group_id IS NOT NULL AND NOT excluded
        UNION ALL
        SELECT weekboard._seat_group(first_group, group_id), user_id, league, points, own_points, carried_points,
               tally, reached_at
        FROM weekboard.scores
        WHERE d.period_id IS NOT NULL AND period_id = p.id AND first_group IS NOT NULL
          AND weekboard._is_ranked(excluded, points, tally)
    ) s
    LEFT JOIN (SELECT user_id FROM weekboard.users WHERE hidden) u USING (user_id)
    WHERE u.user_id IS NULL OR r.period_id IS NOT NULL
    UNION ALL
    SELECT group_id, NULL::text COLLATE "C", NULL, points, NULL, NULL, NULL, reached_at, sort_id, true
    FROM weekboard.vacated_places WHERE r.period_id IS NOT NULL AND period_id = p.id
) place;

COMMENT ON VIEW weekboard._places IS 'Private to Weekboard.';
