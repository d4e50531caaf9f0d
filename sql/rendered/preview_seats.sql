-- scores/preview_seats(board_id, kept_from, carries_over, label, starts_at, ends_at, period_id, total_groups, carry_over, first_version, period_start, feeds_next, is_divided, top_level, closed_version, results_version, user_ids, target_id)
WITH
arrivals AS MATERIALIZED (SELECT $17 AS user_ids),
due AS MATERIALIZED (
    SELECT dues.user_id, turn, least(league, coalesce($14, 0)) AS level, placed
    FROM arrivals, LATERAL (
SELECT *, CASE WHEN is_by_hand AND placed IS NOT NULL THEN placed ELSE greatest(earned, placed) END AS league
FROM (
    SELECT d.user_id, turn, source_id, is_by_hand, CASE WHEN has_used_placement IS NOT TRUE THEN placed END AS placed,
           CASE WHEN p.label >= coalesce((SELECT label FROM weekboard.board_periods WHERE id = source_id), '')
                THEN p.earned ELSE d.earned END AS earned
    FROM weekboard._due_leagues($1, $4, user_ids) d
    LEFT JOIN pg_temp.previewed_leagues p ON p.user_id = d.user_id COLLATE "C"
) previewed
) dues
),
seated AS (
    INSERT INTO pg_temp.previewed_seats (user_id, first_group, total_groups, league, inherited_league)
    SELECT user_id, first_group, total_groups, CASE WHEN $14 IS NOT NULL THEN level END, placed
    FROM weekboard._next_seats($18, ARRAY(SELECT d.level FROM due d ORDER BY d.turn))
    FULL JOIN due USING (turn)
)
SELECT level, count(*) FROM due GROUP BY level
