-- events/rescore_user(board_id, kept_from, carries_over, kinds, season_start, season_end, label, starts_at, ends_at, period_id, total_groups, carry_over, first_version, period_start, feeds_next, is_divided, top_level, segment_by, idleness, day_starts, closed_version, results_version, user_id)
WITH
tallied AS MATERIALIZED (SELECT user_id, jsonb_object_agg(kind, measures) AS tally FROM (
SELECT user_id, kind, jsonb_build_array(count(*), sum(amount), max(amount), coalesce(sum(round(1 + ln(amount::numeric(35, 20)), 9)) FILTER (WHERE amount >= 1), 0), max((to_char(occurred_at AT TIME ZONE 'UTC', 'YYYYMMDDHH24MISSUS') || event_id || chr(9) || amount) COLLATE "C"), min(amount), min((extract(epoch FROM occurred_at) * 1000000)::bigint), max((extract(epoch FROM occurred_at) * 1000000)::bigint), coalesce(max((extract(epoch FROM occurred_at) * 1000000)::bigint) FILTER (WHERE amount <> 0), 0), coalesce(max((extract(epoch FROM occurred_at) * 1000000)::bigint) FILTER (WHERE amount >= 1), 0), max(amount * 100000000000000000::numeric - (extract(epoch FROM occurred_at) * 1000000)::bigint), min(amount * 100000000000000000::numeric + (extract(epoch FROM occurred_at) * 1000000)::bigint), CASE WHEN min(day) = max(day) THEN jsonb_build_object(min(day), jsonb_build_array(count(*), sum(amount), min((extract(epoch FROM occurred_at) * 1000000)::bigint))) ELSE (SELECT jsonb_object_agg(day, measures) FROM (SELECT day, jsonb_build_array(count(*), sum(amount), min((extract(epoch FROM occurred_at) * 1000000)::bigint)) AS measures FROM unnest(array_agg(day), array_agg(amount), array_agg(occurred_at)) AS e (day, amount, occurred_at) GROUP BY day) days) END) AS measures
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
) kinds GROUP BY user_id),
own AS MATERIALIZED (
    SELECT tally, ROUND(ROUND(0 + (CAST('1' AS numeric) * ((SELECT coalesce(sum(least((value -> 1)::numeric, 100)), 0) FROM jsonb_each("tally" -> 'drill' -> -1)))), 25), 6) AS own_points, coalesce(CAST(GREATEST((SELECT max((value -> 2)::numeric) FROM jsonb_each("tally" -> 'drill' -> -1))) AS bigint), $14) AS reached_at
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
