-- Who would rise and fall if a period were rebuilt. The temporary table `previewed` stands in for the
-- scores that a rebuild would have written, so that carry follows the new points.
WITH
expected AS ({{expected_scores}}),
actual AS ({{actual_scores}}),
-- The first period of a range has its carry in `expected`, and the others take it from `previewed`.
proposed AS MATERIALIZED (
    SELECT user_id, coalesce(own.points, 0) + coalesce(carry.points, 0) AS points,
           weekboard._tiebreak(coalesce(reached_at, :period_start), user_id) COLLATE "C" AS tiebreak
    FROM (SELECT user_id, own_points + carried_points AS points, reached_at FROM expected) own
    FULL JOIN (
        SELECT user_id, trunc(:carry_over::numeric * points, 6) AS points FROM pg_temp.previewed
        WHERE label = :previewed_label AND trunc(:carry_over::numeric * points, 6) <> 0
    ) carry USING (user_id)
),
-- Only the latest period is needed again.
forgotten AS (DELETE FROM pg_temp.previewed),
remembered AS (INSERT INTO pg_temp.previewed SELECT :label, user_id, points FROM proposed),
-- The places as they are. Only a reopening closes the gaps of a final period, and lets in who was hidden then.
present AS MATERIALIZED (
    SELECT user_id, group_id, points, tiebreak FROM weekboard._places WHERE period_id = :period_id
),
future AS (
    -- Where a newcomer to a wave or a league would go is not known until they are placed.
    SELECT user_id, CASE WHEN NOT :is_divided THEN weekboard.group_of(user_id, :label, :total_groups)
                         ELSE (SELECT {{seat_group}} FROM weekboard.scores s
                               WHERE s.user_id = proposed.user_id AND s.period_id = :period_id) END AS group_id,
           points::double precision, tiebreak
    FROM proposed
    WHERE CASE WHEN :results_version > 0 AND NOT :reopens
               THEN user_id NOT IN (SELECT user_id FROM actual WHERE excluded)
               ELSE user_id NOT IN (SELECT user_id FROM weekboard.users WHERE hidden) END
    UNION ALL
    SELECT user_id, group_id, points, tiebreak FROM present WHERE user_id IS NULL AND NOT :reopens
),
-- Both rankings side by side. A user who is missing from one comes last in it.
ranked AS (
    SELECT user_id, group_id, present.points AS old_points, future.points AS new_points,
           rank() OVER (PARTITION BY group_id ORDER BY present.points * sign, present.tiebreak) AS old_place,
           rank() OVER (PARTITION BY group_id ORDER BY future.points * sign, future.tiebreak) AS new_place
    FROM present FULL JOIN future USING (user_id, group_id),
         -- OFFSET 0 keeps the settings from being unpacked again for each user.
         (SELECT weekboard._sign(settings) AS sign FROM weekboard.boards WHERE id = :board_id OFFSET 0) board
),
-- Gaining a score is a rise, and losing one a fall.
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
SELECT :label AS period, count(*) AS players,
       count(*) FILTER (WHERE old_points IS DISTINCT FROM new_points) AS rescored,
       count(*) FILTER (WHERE gain > 0) AS rising,
       count(*) FILTER (WHERE gain < 0) AS falling,
       (SELECT coalesce(json_agg(m ORDER BY gain DESC, user_id), '[]') FROM (
            (SELECT * FROM moves WHERE gain > 0 ORDER BY gain DESC, user_id LIMIT :limit)
            UNION ALL
            (SELECT * FROM moves WHERE gain < 0 ORDER BY gain, user_id LIMIT :limit)) m) AS movers
FROM moves
