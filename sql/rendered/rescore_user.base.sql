-- events/rescore_user(board_id, kept_from, carries_over, kinds, season_start, season_end, label, starts_at, ends_at, period_id, total_groups, carry_over, first_version, period_start, feeds_next, is_divided, top_level, segment_by, idleness, day_starts, closed_version, results_version, user_id)
WITH
tallied AS MATERIALIZED (
WITH remaining AS MATERIALIZED (
SELECT user_id, kind, jsonb_build_array(count(*), sum(amount)) AS measures
FROM (SELECT *, width_bucket(occurred_at, $20) AS day FROM (
SELECT * FROM weekboard.events
WHERE occurred_at >= coalesce($8, '-infinity') AND occurred_at < coalesce($9, 'infinity') AND ($4 IS NULL OR kind = ANY ($4)) AND TRUE AND occurred_at >= coalesce($5, '-infinity') AND occurred_at < coalesce($6, 'infinity')
  AND rules_version >= $13 AND rules_version < $21
  AND (voided_version IS NULL OR voided_version >= $21)
  AND (copied_version IS NULL OR copied_version < $21)
  AND ($22 > 1 OR late_on IS NULL OR $1 <> ALL (late_on))
) counted) events
WHERE user_id = $23
GROUP BY user_id, kind
)
SELECT user_id,
       jsonb_object_agg(kind, CASE WHEN had IS NULL THEN more WHEN more IS NULL THEN had ELSE jsonb_build_array((had -> 0)::numeric + (more -> 0)::numeric, (had -> 1)::numeric + (more -> 1)::numeric) END)
       AS tally
FROM (SELECT user_id, kind, measures AS more FROM remaining) recent
FULL JOIN (SELECT user_id, kind, measures AS had FROM weekboard.base_tallies
           WHERE board_id = $1 AND label = $7 AND user_id = $23) bases USING (user_id, kind)
GROUP BY user_id
),
own AS MATERIALIZED (
    SELECT tally, ROUND(ROUND((SELECT coalesce(sum((value -> 1)::numeric), 0) FROM jsonb_each(tally)), 25), 6) AS own_points, coalesce(NULL::bigint, $14) AS reached_at
    FROM (SELECT coalesce((SELECT tally FROM tallied), '{}') AS tally) found
),
removed AS (
    DELETE FROM weekboard.scores
    WHERE user_id = $23 AND period_id = $10 AND carried_points = 0 AND NOT $16
      AND (SELECT tally = '{}' FROM own)
),
queued AS (
    INSERT INTO weekboard.carry_queue (period_id, user_id) SELECT $10, $23 WHERE $15
)
UPDATE weekboard.scores SET tally = own.tally, own_points = own.own_points, reached_at = own.reached_at,
                            excluded = false
FROM own
WHERE user_id = $23 AND period_id = $10 AND (carried_points <> 0 OR own.tally <> '{}' OR $16)
RETURNING weekboard._seat_group(first_group, group_id)
