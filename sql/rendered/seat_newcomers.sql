-- grouping/seat_newcomers(board_id, kept_from, carries_over, kinds, season_start, season_end, label, starts_at, ends_at, period_id, total_groups, carry_over, first_version, period_start, feeds_next, is_divided, top_level, segment_by, idleness, day_starts, closed_version, results_version)
INSERT INTO weekboard.scores
    (period_id, label, tally, own_points, user_id, first_group, total_groups, league, board_id, placed_version,
     inherited_league, segment, reason)
SELECT $10, $7, '{}', 0, seats.* FROM weekboard._take_seats($10, ARRAY(
WITH
remaining AS MATERIALIZED (
    SELECT user_id, min(occurred_at) AS first_at FROM (
SELECT * FROM weekboard.events
WHERE occurred_at >= coalesce($8, '-infinity') AND occurred_at < coalesce($9, 'infinity') AND ($4 IS NULL OR kind = ANY ($4)) AND TRUE AND occurred_at >= coalesce($5, '-infinity') AND occurred_at < coalesce($6, 'infinity')
  AND rules_version >= $13 AND rules_version < $21
  AND (voided_version IS NULL OR voided_version >= $21)
  AND (copied_version IS NULL OR copied_version < $21)
  AND ($22 > 1 OR late_on IS NULL OR $1 <> ALL (late_on))
) events GROUP BY user_id
),
users AS (
    SELECT user_id, first_at FROM remaining
    UNION ALL
    SELECT user_id, '-infinity' FROM weekboard.base_tallies WHERE board_id = $1 AND label = $7
)
SELECT user_id FROM users
WHERE (SELECT true FROM weekboard.scores s WHERE s.user_id = users.user_id AND s.period_id = $10) IS NULL
GROUP BY user_id ORDER BY min(first_at), user_id
)) seats
