-- scores/rebuild_period(board_id, kept_from, carries_over, kinds, season_start, season_end, label, starts_at, ends_at, period_id, total_groups, carry_over, first_version, period_start, feeds_next, is_divided, top_level, segment_by, idleness, day_starts, closed_version, results_version, user_ids, previous_id, previous_queued, previous_gone, target_id)
WITH
to_write AS MATERIALIZED (
    SELECT * FROM (
WITH
expected AS (
WITH
tallied AS MATERIALIZED (SELECT user_id, jsonb_object_agg(kind, measures) AS tally FROM (
SELECT user_id, kind, jsonb_build_array(count(*), sum(amount)) AS measures
FROM (SELECT *, width_bucket(occurred_at, $20) AS day FROM (
SELECT * FROM weekboard.events
WHERE occurred_at >= coalesce($8, '-infinity') AND occurred_at < coalesce($9, 'infinity') AND ($4 IS NULL OR kind = ANY ($4)) AND TRUE AND occurred_at >= coalesce($5, '-infinity') AND occurred_at < coalesce($6, 'infinity')
  AND rules_version >= $13 AND rules_version < $21
  AND (voided_version IS NULL OR voided_version >= $21)
  AND (copied_version IS NULL OR copied_version < $21)
  AND ($22 > 1 OR late_on IS NULL OR $1 <> ALL (late_on))
) counted) events
WHERE CASE WHEN $23 IS NULL THEN true ELSE user_id = ANY ($23) END
GROUP BY user_id, kind
) kinds GROUP BY user_id),
carried AS (
    SELECT user_id, trunc($12::numeric * (coalesce(source.own, 0) + coalesce(points, 0)), 6)
           AS carried_points
    FROM (SELECT user_id, own_points + carried_points AS own FROM weekboard.scores WHERE period_id = $24 AND CASE WHEN $23 IS NULL THEN group_id IS NOT NULL ELSE user_id = ANY ($23) END) source
    FULL JOIN (SELECT user_id, points FROM weekboard.carry_transfers
               WHERE period_id = $24 AND CASE WHEN $23 IS NULL THEN true ELSE user_id = ANY ($23) END) t USING (user_id)
    WHERE NOT $26 AND $12::numeric > 0
    UNION ALL
    SELECT user_id, carried_points FROM (SELECT * FROM weekboard.scores WHERE period_id = $10 AND CASE WHEN $23 IS NULL THEN group_id IS NOT NULL ELSE user_id = ANY ($23) END) actual WHERE $26 AND $12::numeric > 0
)
SELECT user_id, tally, ROUND(ROUND((SELECT coalesce(sum((value -> 1)::numeric), 0) FROM jsonb_each(tally)), 25), 6) AS own_points, carried_points, coalesce(NULL::bigint, $14) AS reached_at
FROM (
    SELECT user_id, coalesce(tally, '{}') AS tally, coalesce(carried_points, 0) AS carried_points
    FROM tallied
    FULL JOIN (SELECT * FROM carried WHERE carried_points <> 0) carry USING (user_id)
) users
),
actual AS (SELECT * FROM weekboard.scores WHERE period_id = $10 AND CASE WHEN $23 IS NULL THEN group_id IS NOT NULL ELSE user_id = ANY ($23) END),
paired AS (
    SELECT user_id, coalesce(e.tally, CASE WHEN $16 THEN '{}'::jsonb END) AS tally,
           coalesce(e.own_points, 0) AS own_points, coalesce(e.carried_points, 0) AS carried_points, $7 AS label,
           CASE WHEN $16 THEN a.total_groups ELSE $11 END AS total_groups,
           $22 > 0 AND user_id IN (
SELECT user_id FROM weekboard.exclusions WHERE period_id = $10
UNION ALL
SELECT user_id FROM weekboard.scores
WHERE EXISTS (SELECT true FROM weekboard.unmended_periods u WHERE u.period_id = $10)
  AND period_id = $10 AND group_id IS NOT NULL AND excluded
) AS excluded, e.reached_at,
           CASE WHEN $16 THEN a.first_group END AS first_group,
           CASE WHEN $16 THEN a.league END AS league,
           CASE WHEN $16 THEN a.board_id END AS board_id,
           CASE WHEN $16 THEN a.placed_version END AS placed_version,
           CASE WHEN $16 THEN a.inherited_league END AS inherited_league,
           CASE WHEN $16 THEN a.segment END AS segment, CASE WHEN $16 THEN a.reason END AS reason,
           a.tally AS old_tally, a.own_points AS old_own, a.carried_points AS old_carry, a.label AS old_label,
           a.total_groups AS old_groups, a.excluded AS old_excluded, a.reached_at AS old_time,
           a.first_group AS old_first
    FROM expected e FULL JOIN actual a USING (user_id)
)
SELECT user_id, tally, own_points, carried_points, label, total_groups, excluded, reached_at,
       first_group, league, board_id, placed_version, inherited_league, segment, reason,
       ((old_tally, old_own, old_carry, old_label, old_groups, old_excluded, old_time, old_first) IS DISTINCT FROM
           (tally, own_points, carried_points, label COLLATE "C", total_groups, excluded, reached_at, first_group))
       AS differs
FROM paired
) rebuilt WHERE rebuilt.differs OR $27 <> $10
),
removed AS (
    DELETE FROM weekboard.scores
    WHERE period_id = $27 AND user_id = ANY (ARRAY(SELECT user_id FROM to_write WHERE tally IS NULL))
),
written AS (
    INSERT INTO weekboard.scores
        (period_id, user_id, tally, own_points, carried_points, label, total_groups, excluded, reached_at,
         first_group, league, board_id, placed_version, inherited_league, segment, reason)
    SELECT $27, user_id, tally, own_points, carried_points, label, total_groups, excluded, reached_at,
           first_group, league, board_id, placed_version, inherited_league, segment, reason
    FROM to_write WHERE tally IS NOT NULL AND total_groups IS NOT NULL
    ON CONFLICT (user_id, period_id) DO UPDATE
    SET (label, total_groups, tally, own_points, carried_points, excluded, reached_at,
         first_group, league, board_id, placed_version, inherited_league, segment, reason) = (
        excluded.label, excluded.total_groups, excluded.tally, excluded.own_points, excluded.carried_points,
        excluded.excluded, excluded.reached_at,
        excluded.first_group, excluded.league, excluded.board_id, excluded.placed_version, excluded.inherited_league,
        excluded.segment, excluded.reason)
)
INSERT INTO weekboard.carry_queue (period_id, user_id)
SELECT $27, user_id FROM to_write WHERE differs AND $15
