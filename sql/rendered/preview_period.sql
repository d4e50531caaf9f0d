-- scores/preview_period(board_id, kept_from, carries_over, kinds, season_start, season_end, label, starts_at, ends_at, period_id, total_groups, carry_over, first_version, period_start, feeds_next, is_divided, top_level, closed_version, results_version, user_ids, previous_id, previous_queued, previous_gone, limit, reopens, previewed_label)
WITH
expected AS (
WITH
tallied AS MATERIALIZED (
    SELECT user_id, jsonb_object_agg(kind, measures) AS tally
    FROM (
        SELECT user_id, kind, jsonb_build_array(count(*), sum(amount)) AS measures
        FROM (
SELECT * FROM weekboard.events
WHERE occurred_at >= coalesce($8, '-infinity') AND occurred_at < coalesce($9, 'infinity') AND ($4 IS NULL OR kind = ANY ($4)) AND TRUE AND occurred_at >= coalesce($5, '-infinity') AND occurred_at < coalesce($6, 'infinity')
  AND rules_version >= $13 AND rules_version < $18
  AND (voided_version IS NULL OR voided_version >= $18)
  AND (copied_version IS NULL OR copied_version < $18)
  AND ($19 > 1 OR late_on IS NULL OR $1 <> ALL (late_on))
) events
        WHERE CASE WHEN $20 IS NULL THEN true ELSE user_id = ANY ($20) END
        GROUP BY user_id, kind
    ) kinds
    GROUP BY user_id
),
carried AS (
    SELECT user_id, trunc($12::numeric * (coalesce(own, 0) + coalesce(points, 0)), 6) AS carried_points
    FROM (SELECT user_id, own_points + carried_points AS own FROM weekboard.scores
          WHERE period_id = $21 AND CASE WHEN $20 IS NULL THEN group_id IS NOT NULL ELSE user_id = ANY ($20) END) source
    FULL JOIN (SELECT user_id, points FROM weekboard.carry_transfers
               WHERE period_id = $21 AND CASE WHEN $20 IS NULL THEN true ELSE user_id = ANY ($20) END) t USING (user_id)
    WHERE NOT $23 AND $12::numeric > 0
    UNION ALL
    SELECT user_id, carried_points FROM (SELECT * FROM weekboard.scores WHERE period_id = $10 AND CASE WHEN $20 IS NULL THEN group_id IS NOT NULL ELSE user_id = ANY ($20) END) actual WHERE $23 AND $12::numeric > 0
)
SELECT user_id, tally, ROUND(ROUND((SELECT coalesce(sum((value -> 1)::numeric), 0) FROM jsonb_each(tally)), 25), 6) AS own_points, carried_points, coalesce(NULL::bigint, $14) AS reached_at
FROM (
    SELECT user_id, coalesce(tally, '{}') AS tally, coalesce(carried_points, 0) AS carried_points
    FROM tallied
    FULL JOIN (SELECT * FROM carried WHERE carried_points <> 0) carry USING (user_id)
) users
),
actual AS (SELECT * FROM weekboard.scores WHERE period_id = $10 AND CASE WHEN $20 IS NULL THEN group_id IS NOT NULL ELSE user_id = ANY ($20) END),
proposed AS MATERIALIZED (
    SELECT user_id, coalesce(own.points, 0) + coalesce(carry.points, 0) AS points,
           weekboard._tiebreak(coalesce(reached_at, $14), user_id) COLLATE "C" AS tiebreak
    FROM (SELECT user_id, own_points + carried_points AS points, reached_at FROM expected) own
    FULL JOIN (
        SELECT user_id, trunc($12::numeric * points, 6) AS points FROM pg_temp.previewed
        WHERE label = $26 AND trunc($12::numeric * points, 6) <> 0
    ) carry USING (user_id)
),
forgotten AS (DELETE FROM pg_temp.previewed),
remembered AS (INSERT INTO pg_temp.previewed SELECT $7, user_id, points FROM proposed),
present AS MATERIALIZED (
    SELECT user_id, group_id, points, tiebreak FROM weekboard._places WHERE period_id = $10
),
future AS (
    SELECT user_id, CASE WHEN NOT $16 THEN weekboard.group_of(user_id, $7, $11)
                         ELSE (SELECT weekboard._seat_group(first_group, group_id) FROM weekboard.scores s
                               WHERE s.user_id = proposed.user_id AND s.period_id = $10) END AS group_id,
           points::double precision, tiebreak
    FROM proposed
    WHERE CASE WHEN $19 > 0 AND NOT $25
               THEN user_id NOT IN (SELECT user_id FROM actual WHERE excluded)
               ELSE user_id NOT IN (SELECT user_id FROM weekboard.users WHERE hidden) END
    UNION ALL
    SELECT user_id, group_id, points, tiebreak FROM present WHERE user_id IS NULL AND NOT $25
),
ranked AS (
    SELECT user_id, group_id, present.points AS old_points, future.points AS new_points,
           rank() OVER (PARTITION BY group_id ORDER BY present.points * sign, present.tiebreak) AS old_place,
           rank() OVER (PARTITION BY group_id ORDER BY future.points * sign, future.tiebreak) AS new_place
    FROM present FULL JOIN future USING (user_id, group_id),
         (SELECT weekboard._sign(settings) AS sign FROM weekboard.boards WHERE id = $1 OFFSET 0) board
),
moves AS (
    SELECT user_id, group_id, old_points, new_points,
           CASE WHEN old_points IS NOT NULL THEN old_place END AS old_rank,
           CASE WHEN new_points IS NOT NULL AND group_id IS NOT NULL THEN new_place END AS new_rank,
           CASE WHEN old_points IS NULL THEN greatest(old_place - new_place, 1)
                WHEN new_points IS NULL THEN least(old_place - new_place, -1)
                ELSE old_place - new_place END AS gain
    FROM ranked
    WHERE user_id IS NOT NULL AND user_id NOT IN (SELECT user_id FROM weekboard.users WHERE hidden)
)
SELECT $7 AS period, count(*) AS players,
       count(*) FILTER (WHERE old_points IS DISTINCT FROM new_points) AS rescored,
       count(*) FILTER (WHERE gain > 0) AS rising,
       count(*) FILTER (WHERE gain < 0) AS falling,
       (SELECT coalesce(json_agg(m ORDER BY gain DESC, user_id), '[]') FROM (
            (SELECT * FROM moves WHERE gain > 0 ORDER BY gain DESC, user_id LIMIT $24)
            UNION ALL
            (SELECT * FROM moves WHERE gain < 0 ORDER BY gain, user_id LIMIT $24)) m) AS movers
FROM moves
