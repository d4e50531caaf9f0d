-- A failover may have taken back numbers that readers have seen. So on a new timeline, numbers go on from the clock's
-- microseconds, which are beyond all of those: the last timeline began from an earlier reading, and counted slower.
WITH counted AS (
    UPDATE weekboard.feeds
    SET timeline = weekboard._timeline(), last_item = :count + CASE WHEN timeline = weekboard._timeline() THEN last_item
        ELSE greatest(last_item, (extract(EPOCH FROM clock_timestamp()) * 1000000)::bigint) END
    WHERE board_id = :board_id
    RETURNING last_item - :count AS last_before
)

INSERT INTO weekboard.comparisons (board_id, label, generation, group_id, at, last_item, items)
SELECT :board_id, :label, :generation, group_id, :now, last_before + number, items::json
FROM counted, unnest(:group_ids, :numbers, :items) AS given (group_id, number, items)
