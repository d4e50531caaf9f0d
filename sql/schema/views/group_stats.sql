CREATE OR REPLACE VIEW weekboard.group_stats AS
SELECT b.name AS board, p.label AS period, groups.*,
       -- From its range, since a group may have nothing but gaps.
       (SELECT segment FROM weekboard.group_ranges WHERE period_id = p.id AND first_group <= groups.group_id
        ORDER BY first_group DESC LIMIT 1) AS segment
FROM weekboard.boards b
JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label >= b.kept_from
CROSS JOIN LATERAL (
    SELECT group_id, count(*) AS players,
           coalesce(sum(shown), 0)::double precision AS total_points,
           min(sort_points) FILTER (WHERE NOT is_gap) * min(sign) + 0 AS top_points,
           ((percentile_disc(0.5) WITHIN GROUP (ORDER BY shown)
             + percentile_disc(0.5) WITHIN GROUP (ORDER BY shown DESC)) * 0.5)::double precision AS median_points
    FROM (SELECT *, CASE WHEN NOT is_gap THEN own_points + carried_points END AS shown FROM weekboard._places) places
    WHERE period_id = p.id
    GROUP BY group_id
) groups
WHERE b.name IS NOT NULL;

COMMENT ON VIEW weekboard.group_stats IS 'One row for each group that has a player.';
