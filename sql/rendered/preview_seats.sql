-- scores/preview_seats(board_id, kept_from, carries_over, kinds, season_start, season_end, label, starts_at, ends_at, period_id, total_groups, carry_over, first_version, period_start, feeds_next, is_divided, top_level, closed_version, results_version, target_id)
WITH
arrivals AS MATERIALIZED (SELECT ARRAY(
WITH users AS MATERIALIZED (
    SELECT user_id, min(occurred_at) AS first_at FROM (
SELECT * FROM weekboard.events
WHERE occurred_at >= coalesce($8, '-infinity') AND occurred_at < coalesce($9, 'infinity') AND ($4 IS NULL OR kind = ANY ($4)) AND TRUE AND occurred_at >= coalesce($5, '-infinity') AND occurred_at < coalesce($6, 'infinity')
  AND rules_version >= $13 AND rules_version < $18
  AND (voided_version IS NULL OR voided_version >= $18)
  AND (copied_version IS NULL OR copied_version < $18)
  AND ($19 > 1 OR late_on IS NULL OR $1 <> ALL (late_on))
) events GROUP BY user_id
)
SELECT user_id FROM users
WHERE (SELECT true FROM weekboard.scores s WHERE s.user_id = users.user_id AND s.period_id = $10) IS NULL
ORDER BY first_at, user_id
) AS user_ids),
due AS MATERIALIZED (
    SELECT dues.user_id, turn, least(league, coalesce($17, 0)) AS level, placed
    FROM arrivals, LATERAL (
SELECT *, CASE WHEN is_by_hand AND placed IS NOT NULL THEN placed ELSE greatest(earned, placed) END AS league
FROM (
    SELECT d.user_id, turn, source_id, is_by_hand, CASE WHEN has_used_placement IS NOT TRUE THEN placed END AS placed,
           CASE WHEN p.label >= coalesce((SELECT label FROM weekboard.board_periods WHERE id = source_id), '')
                THEN p.earned ELSE d.earned END AS earned
    FROM weekboard._due_leagues($1, $7, user_ids) d
    LEFT JOIN pg_temp.previewed_leagues p ON p.user_id = d.user_id COLLATE "C"
) previewed
) dues
),
seated AS (
    INSERT INTO pg_temp.previewed_seats (user_id, first_group, total_groups, league, inherited_league)
    SELECT user_id, first_group, total_groups, CASE WHEN $17 IS NOT NULL THEN level END, placed
    FROM weekboard._next_seats($20, ARRAY(SELECT d.level FROM due d ORDER BY d.turn))
    FULL JOIN due USING (turn)
)
SELECT level, count(*) FROM due GROUP BY level
