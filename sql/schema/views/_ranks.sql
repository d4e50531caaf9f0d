-- The window partitions by group_id, so that a filter on it is pushed below and reaches the index.
CREATE OR REPLACE VIEW weekboard._ranks AS
SELECT p.id AS period_id, p.board_id, p.label, group_id, user_id, league, points, own_points, carried_points, is_gap,
       sign, rank, players, d.leagues -> league ->> 'name' AS league_name,
       weekboard._step(d.leagues -> league, d.group_size, players, rank, points, sign) AS step, segment, reached_at
FROM weekboard.board_periods p
LEFT JOIN weekboard.period_divisions d ON d.period_id = p.id
CROSS JOIN LATERAL (
    SELECT group_id, user_id, league, points, own_points, carried_points, is_gap, sign, segment, reached_at,
           rank() OVER by_points AS rank,
           count(*) OVER (by_points ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS players
    FROM weekboard._places WHERE period_id = p.id
    WINDOW by_points AS (PARTITION BY group_id ORDER BY sort_points, tiebreak)
) ranked;

COMMENT ON VIEW weekboard._ranks IS 'Private to Weekboard.';

-- Schema version 11 had this view call it, so no migration can drop it.
DROP FUNCTION IF EXISTS weekboard._step(jsonb, integer, bigint, bigint, boolean);
