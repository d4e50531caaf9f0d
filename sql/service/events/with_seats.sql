-- The rows of `added`, each with its seat if it is new to a divided period.
-- Periods are taken in the order of their ids, and all before any score is written, so batches cannot deadlock.
SELECT * FROM added FULL JOIN (
    SELECT period_index, seats.user_id COLLATE "C" AS user_id, first_group, total_groups, league, board_id,
           placed_version, inherited_league, segment, reason
    FROM (
        SELECT period_index, array_agg(user_id ORDER BY first_at, {{seating}}) AS user_ids
        FROM added WHERE (:period_ids)[period_index] = ANY (:divided_ids)
        GROUP BY period_index ORDER BY (:period_ids)[period_index]
    ) arrivals, weekboard._take_seats((:period_ids)[period_index], user_ids) seats
) seats USING (period_index, user_id)
