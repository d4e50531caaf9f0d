-- What a rebuild would do to a period's standings. It leaves the next period's preview what that follows from.
WITH
-- A filter that reached its full join would let that become a nested loop.
proposed AS MATERIALIZED ({{rebuilt_scores}}),
rebuilt AS MATERIALIZED (
    SELECT *, coalesce(first_group, 0) + weekboard.group_of(user_id, :label, total_groups) AS group_id,
           (own_points + carried_points)::double precision AS points
    FROM proposed
    -- One who has first scored since the seats were given out has none.
    WHERE tally IS NOT NULL AND total_groups IS NOT NULL
),
-- As _places. Only a reopening closes the gaps of a final period, and lets in who was hidden then.
judged AS MATERIALIZED (
    SELECT rebuilt.*, hidden IS TRUE AS is_gap,
           CASE WHEN :stays_final THEN excluded ELSE hidden IS TRUE END AS is_hidden
    FROM rebuilt LEFT JOIN (SELECT user_id, hidden FROM weekboard.users WHERE hidden) u USING (user_id)
),
places AS (
    SELECT user_id, group_id, league, points, reached_at, user_id AS sort_id, is_gap FROM judged
    WHERE (NOT :is_divided OR first_group IS NOT NULL AND weekboard._is_ranked(false, points, tally))
      AND NOT is_hidden AND NOT EXISTS (SELECT true FROM ({{opted_out}}) o WHERE o.user_id = judged.user_id)
    UNION ALL
    SELECT NULL, group_id, NULL, points, reached_at, sort_id, true
    FROM weekboard.vacated_places WHERE period_id = :period_id AND :stays_final
),
-- As _ranks.
future AS MATERIALIZED (
    SELECT user_id, group_id, points, is_gap, rank() OVER by_points AS rank,
           weekboard._step(:leagues -> league, :group_size, count(*) OVER (PARTITION BY group_id),
                           rank() OVER by_points, points, sign) AS step
    -- OFFSET 0 keeps the settings from being unpacked again for each user.
    FROM places, (SELECT weekboard._sign(settings) AS sign FROM weekboard.boards WHERE id = :board_id OFFSET 0) board
    WINDOW by_points AS (PARTITION BY group_id
                         ORDER BY points * sign, weekboard._tiebreak(reached_at, sort_id) COLLATE "C")
),
forgotten AS (DELETE FROM pg_temp.previewed_points),
unseated AS (DELETE FROM pg_temp.previewed_seats),
remembered AS (
    INSERT INTO pg_temp.previewed_points SELECT user_id, own_points + carried_points FROM rebuilt WHERE :has_next
),
earned AS (
    INSERT INTO pg_temp.previewed_leagues AS old
    SELECT user_id, :label, :ends_at, league + step, step,
           user_id IN (SELECT user_id FROM pg_temp.previewed_seats WHERE inherited_league IS NOT NULL)
    FROM (
        SELECT user_id, league, coalesce(step, weekboard._step_without_rank(
                   :leagues -> league, is_hidden, :board_id, :label, :ends_at, user_id)) AS step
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
    FROM (SELECT * FROM weekboard._ranks WHERE period_id = :period_id AND NOT is_gap) p
    FULL JOIN (SELECT * FROM future WHERE NOT is_gap) f USING (user_id)
),
-- Gaining a score is a rise from the end of the group, and losing one a fall to it.
moves AS MATERIALIZED (
    SELECT *, CASE WHEN old_rank IS NULL THEN greatest(count(old_rank) OVER by_group + 1 - new_rank, 1)
                   WHEN new_rank IS NULL THEN least(old_rank - count(new_rank) OVER by_group - 1, -1)
                   ELSE old_rank - new_rank END AS gain,
           (least(old_rank, new_rank) <= 3 AND coalesce(old_rank <> new_rank, true)
               OR coalesce(old_outcome, 'stays') <> coalesce(new_outcome, 'stays')) AS is_top
    FROM compared WINDOW by_group AS (PARTITION BY group_id)
)

SELECT :label AS period, count(*) AS players,
       count(*) FILTER (WHERE old_points IS DISTINCT FROM new_points) AS rescored,
       count(*) FILTER (WHERE gain > 0) AS rising, count(*) FILTER (WHERE gain < 0) AS falling,
       count(*) FILTER (WHERE is_top) AS top_changes_total,
       count(*) FILTER (WHERE gain <> 0 AND NOT is_top) AS other_changes_total,
       (SELECT coalesce(json_agg(m), '[]') FROM (
            SELECT * FROM moves WHERE is_top ORDER BY group_id, new_rank, old_rank, user_id LIMIT :limit) m)
           AS top_changes,
       (SELECT coalesce(json_agg(m ORDER BY gain DESC, user_id), '[]') FROM (
            SELECT * FROM moves WHERE gain <> 0 AND NOT is_top ORDER BY abs(gain) DESC, user_id LIMIT :limit) m)
           AS other_changes,
       ({{digest}}) AS digest,
       (SELECT count(*) FROM rebuilt WHERE group_id < :sample) AS sampled
FROM moves
