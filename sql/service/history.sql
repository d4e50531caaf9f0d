-- A board's past periods in which a user has a score.
WITH
-- The page is cut first, so that only its groups are counted.
page AS MATERIALIZED (
    SELECT p.label, p.starts_at, p.ends_at, p.total_groups, s.period_id, s.group_id, s.points, s.excluded
    FROM weekboard.scores s
    JOIN weekboard.board_periods p ON p.id = s.period_id
    WHERE p.board_id = :board_id AND s.user_id = :user_id AND p.label >= :kept_from
      AND p.label < :before_label
    ORDER BY p.label DESC
    LIMIT :limit
)
SELECT label, starts_at, ends_at, total_groups, group_id, points, players,
       EXISTS (SELECT FROM weekboard.period_results r WHERE r.period_id = page.period_id) AS is_final,
       CASE WHEN NOT excluded AND NOT EXISTS (SELECT FROM weekboard.users WHERE user_id = :user_id AND hidden)
            THEN ahead + 1 END AS rank
FROM page, LATERAL (
    SELECT count(*) AS players, count(*) FILTER (WHERE rival.points > page.points) AS ahead
    FROM weekboard._places rival
    WHERE rival.board = :board AND rival.period = page.label AND rival.group_id = page.group_id
) rivals
ORDER BY label DESC
