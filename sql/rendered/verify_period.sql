-- scores/verify_period(is_frozen, board_id, kept_from, carries_over, kinds, season_start, season_end, label, starts_at, ends_at, period_id, total_groups, carry_over, first_version, period_start, feeds_next, is_divided, top_level, segment_by, idleness, day_starts, closed_version, results_version, user_ids, previous_id, previous_queued, previous_gone)
WITH
expected AS (
WITH
tallied AS MATERIALIZED (SELECT user_id, jsonb_object_agg(kind, measures) AS tally FROM (
SELECT user_id, kind, jsonb_build_array(count(*), sum(amount)) AS measures
FROM (SELECT *, width_bucket(occurred_at, $21) AS day FROM (
SELECT * FROM weekboard.events
WHERE occurred_at >= coalesce($9, '-infinity') AND occurred_at < coalesce($10, 'infinity') AND ($5 IS NULL OR kind = ANY ($5)) AND TRUE AND occurred_at >= coalesce($6, '-infinity') AND occurred_at < coalesce($7, 'infinity')
  AND rules_version >= $14 AND rules_version < $22
  AND (voided_version IS NULL OR voided_version >= $22)
  AND (copied_version IS NULL OR copied_version < $22)
  AND ($23 > 1 OR late_on IS NULL OR $2 <> ALL (late_on))
) counted) events
WHERE CASE WHEN $24 IS NULL THEN true ELSE user_id = ANY ($24) END
GROUP BY user_id, kind
) kinds GROUP BY user_id),
carried AS (
    SELECT user_id, trunc($13::numeric * (coalesce(source.own, 0) + coalesce(points, 0)), 6)
           AS carried_points
    FROM (SELECT user_id, own_points + carried_points AS own FROM weekboard.scores WHERE period_id = $25 AND CASE WHEN $24 IS NULL THEN group_id IS NOT NULL ELSE user_id = ANY ($24) END) source
    FULL JOIN (SELECT user_id, points FROM weekboard.carry_transfers
               WHERE period_id = $25 AND CASE WHEN $24 IS NULL THEN true ELSE user_id = ANY ($24) END) t USING (user_id)
    WHERE NOT $27 AND $13::numeric > 0
    UNION ALL
    SELECT user_id, carried_points FROM (SELECT * FROM weekboard.scores WHERE period_id = $11 AND CASE WHEN $24 IS NULL THEN group_id IS NOT NULL ELSE user_id = ANY ($24) END) actual WHERE $27 AND $13::numeric > 0
)
SELECT user_id, tally, ROUND(ROUND((SELECT coalesce(sum((value -> 1)::numeric), 0) FROM jsonb_each(tally)), 25), 6) AS own_points, carried_points, coalesce(NULL::bigint, $15) AS reached_at
FROM (
    SELECT user_id, coalesce(tally, '{}') AS tally, coalesce(carried_points, 0) AS carried_points
    FROM tallied
    FULL JOIN (SELECT * FROM carried WHERE carried_points <> 0) carry USING (user_id)
) users
),
actual AS (SELECT * FROM weekboard.scores WHERE period_id = $11 AND CASE WHEN $24 IS NULL THEN group_id IS NOT NULL ELSE user_id = ANY ($24) END),
compared AS (
    SELECT user_id, e.tally AS expected_tally, e.own_points AS expected_own, e.carried_points AS expected_carry,
           a.tally, a.own_points, a.carried_points, a.group_id, a.label, a.first_group,
           a.excluded, $23 > 0 AND user_id IN (
SELECT user_id FROM weekboard.exclusions WHERE period_id = $11
UNION ALL
SELECT user_id FROM weekboard.scores
WHERE EXISTS (SELECT true FROM weekboard.unmended_periods u WHERE u.period_id = $11)
  AND period_id = $11 AND group_id IS NOT NULL AND excluded
) AS expected_excluded,
           a.reached_at, e.reached_at AS expected_time,
           CASE WHEN $17 THEN a.total_groups ELSE $12 END AS total_groups,
           ($25 IS NOT NULL AND $13::numeric > 0 AND NOT $26)
               OR user_id IN (SELECT user_id FROM weekboard.carry_queue WHERE period_id = $25)
               AS carry_pending
    FROM expected e FULL JOIN actual a USING (user_id)
)
SELECT $8 AS period, user_id, what, stored, expected,
       $1 AND jsonb_typeof(coalesce(tally, 'null')) = 'object' AND EXISTS (
           SELECT true FROM jsonb_each(tally) WHERE value -> 0 > coalesce(expected_tally -> key -> 0, '0')) AS is_lost
FROM compared, LATERAL (VALUES
    ('tally', coalesce(tally, '{}') <> coalesce(expected_tally, '{}'), tally::text, expected_tally::text),
    ('own points', coalesce(own_points, 0) <> coalesce(expected_own, 0),
        trim_scale(own_points)::text, trim_scale(expected_own)::text),
    ('carried points', coalesce(carried_points, 0) <> coalesce(expected_carry, 0) AND NOT carry_pending,
        trim_scale(carried_points)::text, trim_scale(expected_carry)::text),
    ('time of the points', reached_at IS DISTINCT FROM expected_time AND tally = expected_tally,
        reached_at::text, expected_time::text),
    ('group', group_id <> weekboard.group_of(user_id, $8, total_groups),
        group_id::text, weekboard.group_of(user_id, $8, total_groups)::text),
    ('label', label <> $8, label, $8),
    ('seat', first_group IS NOT NULL AND NOT $17, 'one in a wave or league', NULL),
    ('excluded', excluded <> expected_excluded AND (tally <> '{}' OR carried_points <> 0),
        excluded::text, expected_excluded::text),
    ('score', tally = '{}' AND carried_points = 0 AND expected_tally IS NULL AND NOT $17,
        'an empty one', NULL)
) AS checks (what, differs, stored, expected)
WHERE differs
