-- A board's past periods in which a user has a score.
WITH
-- The page is cut first, so that only its groups are counted.
page AS MATERIALIZED (
    SELECT p.label, p.starts_at, p.ends_at, s.period_id, s.total_groups, coalesce(s.first_group, 0) AS first_group,
           coalesce({{seat_group}}, group_id) AS group_id, s.league AS level, s.points, s.reached_at, s.excluded,
           EXISTS (SELECT FROM weekboard.period_results r WHERE r.period_id = p.id) AS is_final,
           EXISTS (SELECT FROM weekboard.users WHERE user_id = :user_id AND hidden) AS is_hidden
    FROM weekboard.scores s
    JOIN weekboard.board_periods p ON p.id = s.period_id
    WHERE p.board_id = :board_id AND s.user_id = :user_id AND p.label >= :kept_from AND p.label < :before_label
      AND (s.tally <> '{}' OR s.carried_points <> 0)
    ORDER BY p.label DESC
    LIMIT :limit
)
SELECT page.*, players, CASE WHEN NOT excluded AND (is_final OR NOT is_hidden) THEN ahead + 1 END AS rank,
       (SELECT to_jsonb(d) FROM weekboard.period_divisions d WHERE d.period_id = page.period_id) AS division
FROM page, LATERAL (
    SELECT count(*) AS players,
           count(*) FILTER (WHERE (sort_points, tiebreak)
                                  < (page.points * sign, weekboard._tiebreak(page.reached_at, :user_id))) AS ahead
    FROM weekboard._places rival WHERE rival.period_id = page.period_id AND rival.group_id = page.group_id
) rivals
ORDER BY label DESC
