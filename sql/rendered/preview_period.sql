-- scores/preview_period(board_id, kept_from, carries_over, kinds, season_start, season_end, label, starts_at, ends_at, period_id, total_groups, carry_over, first_version, period_start, feeds_next, is_divided, top_level, segment_by, idleness, day_starts, closed_version, results_version, user_ids, previous_id, previous_queued, previous_gone, stays_final, leagues, group_size, has_next, sample, limit)
WITH
proposed AS MATERIALIZED (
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
actual AS (SELECT * FROM weekboard.scores WHERE period_id = $10 AND CASE WHEN $23 IS NULL THEN group_id IS NOT NULL ELSE user_id = ANY ($23) END UNION ALL SELECT * FROM pg_temp.previewed_seats),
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
),
rebuilt AS MATERIALIZED (
    SELECT *, coalesce(first_group, 0) + weekboard.group_of(user_id, $7, total_groups) AS group_id,
           (own_points + carried_points)::double precision AS points
    FROM proposed
    WHERE tally IS NOT NULL AND total_groups IS NOT NULL
),
judged AS MATERIALIZED (
    SELECT rebuilt.*, hidden IS TRUE AS is_gap,
           CASE WHEN $27 THEN excluded ELSE hidden IS TRUE END AS is_hidden
    FROM rebuilt LEFT JOIN (SELECT user_id, hidden FROM weekboard.users WHERE hidden) u USING (user_id)
),
places AS (
    SELECT user_id, group_id, league, points, reached_at, user_id AS sort_id, is_gap FROM judged
    WHERE (NOT $16 OR first_group IS NOT NULL AND weekboard._is_ranked(false, points, tally))
      AND NOT is_hidden AND NOT EXISTS (SELECT true FROM (SELECT user_id FROM weekboard.opt_outs WHERE board_id = $1 AND weekboard._is_out(out_at, back_at, $9)) o WHERE o.user_id = judged.user_id)
    UNION ALL
    SELECT NULL, group_id, NULL, points, reached_at, sort_id, true
    FROM weekboard.vacated_places WHERE period_id = $10 AND $27
),
future AS MATERIALIZED (
    SELECT user_id, group_id, points, is_gap, rank() OVER by_points AS rank,
           weekboard._step($28 -> league, $29, count(*) OVER (PARTITION BY group_id),
                           rank() OVER by_points, points, sign) AS step
    FROM places, (SELECT weekboard._sign(settings) AS sign FROM weekboard.boards WHERE id = $1 OFFSET 0) board
    WINDOW by_points AS (PARTITION BY group_id
                         ORDER BY points * sign, weekboard._tiebreak(reached_at, sort_id) COLLATE "C")
),
forgotten AS (DELETE FROM pg_temp.previewed_points),
unseated AS (DELETE FROM pg_temp.previewed_seats),
remembered AS (
    INSERT INTO pg_temp.previewed_points SELECT user_id, own_points + carried_points FROM rebuilt WHERE $30
),
earned AS (
    INSERT INTO pg_temp.previewed_leagues AS old
    SELECT user_id, $7, $9, league + step, step,
           user_id IN (SELECT user_id FROM pg_temp.previewed_seats WHERE inherited_league IS NOT NULL)
    FROM (
        SELECT user_id, league, coalesce(step, weekboard._step_without_rank(
                   $28 -> league, is_hidden, $1, $7, $9, user_id)) AS step
        FROM judged FULL JOIN future USING (user_id) WHERE coalesce(league, -1) >= 0
    ) outcomes
    ON CONFLICT (user_id) DO UPDATE
    SET label = excluded.label, ends_at = excluded.ends_at, outcome = excluded.outcome, step = excluded.step,
        has_used_placement = old.has_used_placement OR excluded.has_used_placement
),
compared AS (
    SELECT user_id, coalesce(f.group_id, p.group_id) AS group_id, p.rank AS old_rank, f.rank AS new_rank,
           p.points AS old_points, f.points AS new_points,
           (ARRAY['demoted', 'stays', 'promoted'])[p.step + 2] AS old_outcome,
           (ARRAY['demoted', 'stays', 'promoted'])[f.step + 2] AS new_outcome
    FROM (SELECT * FROM weekboard._ranks WHERE period_id = $10 AND NOT is_gap) p
    FULL JOIN (SELECT * FROM future WHERE NOT is_gap) f USING (user_id)
),
moves AS MATERIALIZED (
    SELECT *, CASE WHEN old_rank IS NULL THEN greatest(count(old_rank) OVER by_group + 1 - new_rank, 1)
                   WHEN new_rank IS NULL THEN least(old_rank - count(new_rank) OVER by_group - 1, -1)
                   ELSE old_rank - new_rank END AS gain,
           (least(old_rank, new_rank) <= 3 AND coalesce(old_rank <> new_rank, true)
               OR coalesce(old_outcome, 'stays') <> coalesce(new_outcome, 'stays')) AS is_top
    FROM compared WINDOW by_group AS (PARTITION BY group_id)
)
SELECT $7 AS period, count(*) AS players,
       count(*) FILTER (WHERE old_points IS DISTINCT FROM new_points) AS rescored,
       count(*) FILTER (WHERE gain > 0) AS rising, count(*) FILTER (WHERE gain < 0) AS falling,
       count(*) FILTER (WHERE is_top) AS top_changes_total,
       count(*) FILTER (WHERE gain <> 0 AND NOT is_top) AS other_changes_total,
       (SELECT coalesce(json_agg(m), '[]') FROM (
            SELECT * FROM moves WHERE is_top ORDER BY group_id, new_rank, old_rank, user_id LIMIT $32) m)
           AS top_changes,
       (SELECT coalesce(json_agg(m ORDER BY gain DESC, user_id), '[]') FROM (
            SELECT * FROM moves WHERE gain <> 0 AND NOT is_top ORDER BY abs(gain) DESC, user_id LIMIT $32) m)
           AS other_changes,
       (
SELECT coalesce(sum(('x' || left(md5(concat_ws(chr(9), user_id, group_id, rank, points, step)), 15))::bit(60)::bigint),
                0)::text
FROM (SELECT * FROM future) ranks WHERE NOT ranks.is_gap
) AS digest,
       (SELECT count(*) FROM rebuilt WHERE group_id < $31) AS sampled
FROM moves
