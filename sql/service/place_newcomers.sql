-- Places the users who have events in a period and no row, in the order of their first events.
WITH mended AS (
    UPDATE weekboard.scores s SET total_groups = g.total_groups
    FROM weekboard.group_ranges g
    WHERE s.period_id = :period_id AND g.period_id = :period_id AND g.first_group = s.first_group
      AND g.total_groups <> s.total_groups
)
INSERT INTO weekboard.scores
    (period_id, label, tally, own_points, user_id, first_group, total_groups, league, placed_version)
SELECT :period_id, :label, '{}', 0, placed.*
FROM weekboard._place(:period_id, ARRAY(
    SELECT user_id
    FROM (SELECT user_id, min(occurred_at) AS first_at FROM weekboard.events WHERE {{counted}} GROUP BY user_id) users
    WHERE (SELECT true FROM weekboard.scores s WHERE s.user_id = users.user_id AND s.period_id = :period_id) IS NULL
    ORDER BY first_at, user_id
)) placed
