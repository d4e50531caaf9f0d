CREATE OR REPLACE VIEW weekboard.group_stats AS
SELECT b.name AS board, p.label AS period, group_id, players, total_points, top_points, median_points,
       -- From its range, since a group may have nothing but gaps.
       (SELECT segment FROM weekboard.group_ranges WHERE period_id = p.id AND first_group <= groups.group_id
        ORDER BY first_group DESC LIMIT 1) AS segment,
       -- As Quota::zones in src/rules/league.rs.
       greatest(all_points[(promote * players + d.group_size - 1) / d.group_size],
                CASE WHEN promote > 0 THEN promote_min END) AS promote_points,
       greatest(all_points[players - nullif(demote * players / d.group_size, 0)], stay_min) AS stay_points
FROM weekboard.boards b
JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label >= b.kept_from
LEFT JOIN weekboard.period_divisions d ON d.period_id = p.id
CROSS JOIN LATERAL (
    SELECT group_id, count(*) AS players,
           coalesce(sum(shown), 0)::double precision AS total_points,
           min(sort_points) FILTER (WHERE NOT is_gap) * min(sign) + 0 AS top_points,
           ((percentile_disc(0.5) WITHIN GROUP (ORDER BY shown)
             + percentile_disc(0.5) WITHIN GROUP (ORDER BY shown DESC)) * 0.5)::double precision AS median_points,
           array_agg(points ORDER BY sort_points) FILTER (WHERE d.leagues IS NOT NULL) AS all_points
    FROM (SELECT *, CASE WHEN NOT is_gap THEN own_points + carried_points END AS shown FROM weekboard._places) places
    WHERE period_id = p.id
    GROUP BY group_id
) groups
CROSS JOIN LATERAL (
    SELECT (quota ->> 'promote')::bigint AS promote, (quota ->> 'demote')::bigint AS demote,
           (quota ->> 'promote_min')::double precision AS promote_min,
           (quota ->> 'stay_min')::double precision AS stay_min
    FROM (SELECT d.leagues -> (SELECT league FROM weekboard.group_ranges
                               WHERE period_id = p.id AND first_group <= groups.group_id
                               ORDER BY first_group DESC LIMIT 1) AS quota) own
) league_rules
WHERE b.name IS NOT NULL;

COMMENT ON VIEW weekboard.group_stats IS 'One row for each group that has a player.';
COMMENT ON COLUMN weekboard.group_stats.promote_points IS 'The points of the line for promotion; null without one.';
COMMENT ON COLUMN weekboard.group_stats.stay_points IS 'The points of the line against demotion; null without one.';
