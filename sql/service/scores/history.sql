-- A board's past periods in which a user has a score, and if they are divided, a seat.
WITH
-- The page is cut first, so that only its groups are counted.
page AS MATERIALIZED (
    SELECT p.label, p.starts_at, p.ends_at, s.period_id, s.total_groups, coalesce(s.first_group, 0) AS first_group,
           coalesce({{seat_group}}, group_id) AS group_id, s.league AS level, s.points, s.reached_at, s.excluded,
           s.segment, s.reason,
           (SELECT true FROM weekboard._opted_out o WHERE o.period_id = p.id AND o.user_id = :user_id) IS TRUE
               AS is_out,
           EXISTS (SELECT FROM weekboard.period_results r WHERE r.period_id = p.id) AS is_final,
           EXISTS (SELECT FROM weekboard.users WHERE user_id = :user_id AND hidden) AS is_hidden
    FROM weekboard.scores s
    JOIN weekboard.board_periods p ON p.id = s.period_id
    WHERE p.board_id = :board_id AND s.user_id = :user_id AND p.label >= :kept_from AND p.label < :before_label
      AND (s.tally <> '{}' OR s.carried_points <> 0)
      AND (s.first_group IS NOT NULL OR (SELECT true FROM weekboard.period_divisions WHERE period_id = p.id) IS NULL)
    ORDER BY p.label DESC
    LIMIT :limit
)
SELECT page.*, players, coalesce(all_points, '{}') AS all_points,
       CASE WHEN NOT excluded AND NOT is_out AND (is_final OR NOT is_hidden) THEN ahead + 1 END AS rank,
       (is_out AND weekboard._unranked_step(period_id, :user_id) < 0) IS TRUE AS left_demoted,
       (SELECT to_jsonb(d) FROM weekboard.period_divisions d WHERE d.period_id = page.period_id) AS division
FROM page, LATERAL (
    SELECT count(*) AS players, array_agg(points) FILTER (WHERE page.level IS NOT NULL) AS all_points,
           count(*) FILTER (WHERE (sort_points, tiebreak)
                                  < (page.points * sign, weekboard._tiebreak(page.reached_at, :user_id))) AS ahead
    FROM weekboard._places rival WHERE rival.period_id = page.period_id AND rival.group_id = page.group_id
) rivals
ORDER BY label DESC
