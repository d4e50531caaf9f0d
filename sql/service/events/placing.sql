-- The rows of `added`, each with its range of groups if it is new to a period with waves or leagues.
-- Periods are taken in the order of their ids, and all before any score is written, so batches cannot deadlock.
added FULL JOIN ( -- noqa: PRS
    SELECT period_index, placed.user_id COLLATE "C" AS user_id, first_group, total_groups, league, placed_version
    FROM (
        SELECT period_index, array_agg(user_id ORDER BY first_at, user_id) AS user_ids
        FROM added
        WHERE (:period_ids)[period_index] = ANY (:divided_ids)
          AND (SELECT true FROM weekboard.scores s
               WHERE s.user_id = added.user_id AND s.period_id = (:period_ids)[period_index]) IS NULL
        GROUP BY period_index ORDER BY (:period_ids)[period_index]
    ) arrivals, weekboard._place((:period_ids)[period_index], user_ids) placed
) placed USING (period_index, user_id)
