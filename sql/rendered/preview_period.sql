-- scores/preview_period(board_id, kept_from, carries_over, kinds, season_start, season_end, label, starts_at, ends_at, period_id, total_groups, carry_over, first_version, period_start, feeds_next, is_divided, top_level, closed_version, results_version, user_ids, previous_id, previous_queued, previous_gone, stays_final, leagues, group_size, has_next, sample, limit)
WITH
proposed AS MATERIALIZED (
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
    SELECT user_id, trunc($12::numeric * (coalesce(source.own, 0) + coalesce(points, 0)), 6)
           AS carried_points
    FROM (SELECT user_id, own_points + carried_points AS own FROM weekboard.scores WHERE period_id = $21 AND CASE WHEN $20 IS NULL THEN group_id IS NOT NULL ELSE user_id = ANY ($20) END) source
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
actual AS (SELECT * FROM weekboard.scores WHERE period_id = $10 AND CASE WHEN $20 IS NULL THEN group_id IS NOT NULL ELSE user_id = ANY ($20) END UNION ALL SELECT * FROM pg_temp.previewed_seats),
paired AS (
    SELECT user_id, coalesce(e.tally, CASE WHEN $16 THEN '{}'::jsonb END) AS tally,
           coalesce(e.own_points, 0) AS own_points, coalesce(e.carried_points, 0) AS carried_points, $7 AS label,
           CASE WHEN $16 THEN a.total_groups ELSE $11 END AS total_groups,
           $19 > 0 AND user_id IN (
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
           a.tally AS old_tally, a.own_points AS old_own, a.carried_points AS old_carry, a.label AS old_label,
           a.total_groups AS old_groups, a.excluded AS old_excluded, a.reached_at AS old_time,
           a.first_group AS old_first
    FROM expected e FULL JOIN actual a USING (user_id)
)
SELECT user_id, tally, own_points, carried_points, label, total_groups, excluded, reached_at,
       first_group, league, board_id, placed_version, inherited_league,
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
places AS (
    SELECT user_id, group_id, league, points, reached_at, user_id AS sort_id, hidden IS TRUE AS is_gap
    FROM rebuilt LEFT JOIN (SELECT user_id, hidden FROM weekboard.users WHERE hidden) u USING (user_id)
    WHERE (NOT $16 OR weekboard._is_ranked(false, points, tally))
      AND CASE WHEN $24 THEN NOT excluded ELSE hidden IS NOT TRUE END
    UNION ALL
    SELECT NULL, group_id, NULL, points, reached_at, sort_id, true
    FROM weekboard.vacated_places WHERE period_id = $10 AND $24
),
future AS MATERIALIZED (
    SELECT user_id, group_id, points, is_gap, rank() OVER by_points AS rank,
           weekboard._step($25 -> league, $26, count(*) OVER (PARTITION BY group_id),
                           rank() OVER by_points, points > 0 OR sign > 0) AS step
    FROM places, (SELECT weekboard._sign(settings) AS sign FROM weekboard.boards WHERE id = $1 OFFSET 0) board
    WINDOW by_points AS (PARTITION BY group_id
                         ORDER BY points * sign, weekboard._tiebreak(reached_at, sort_id) COLLATE "C")
),
forgotten AS (DELETE FROM pg_temp.previewed_points),
unseated AS (DELETE FROM pg_temp.previewed_seats),
remembered AS (
    INSERT INTO pg_temp.previewed_points SELECT user_id, own_points + carried_points FROM rebuilt WHERE $27
),
earned AS (
    INSERT INTO pg_temp.previewed_leagues AS old
    SELECT user_id, $7, league + coalesce(step, 0),
           user_id IN (SELECT user_id FROM pg_temp.previewed_seats WHERE inherited_league IS NOT NULL)
    FROM rebuilt FULL JOIN future USING (user_id) WHERE coalesce(league, -1) >= 0
    ON CONFLICT (user_id) DO UPDATE
    SET label = excluded.label, earned = excluded.earned,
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
            SELECT * FROM moves WHERE is_top ORDER BY group_id, new_rank, old_rank, user_id LIMIT $29) m)
           AS top_changes,
       (SELECT coalesce(json_agg(m ORDER BY gain DESC, user_id), '[]') FROM (
            SELECT * FROM moves WHERE gain <> 0 AND NOT is_top ORDER BY abs(gain) DESC, user_id LIMIT $29) m)
           AS other_changes,
       (
SELECT coalesce(sum(('x' || left(md5(concat_ws(chr(9), user_id, group_id, rank, points, step)), 15))::bit(60)::bigint),
                0)::text
FROM (SELECT * FROM future) ranks WHERE NOT ranks.is_gap
) AS digest,
       (SELECT count(*) FROM rebuilt WHERE group_id < $28) AS sampled
FROM moves
