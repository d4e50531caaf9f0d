-- Only from the start, so that one number tells what is gone. Clocks differ, so times are not quite in order.
WITH
oldest AS MATERIALIZED (
    SELECT last_item, at >= :kept_since AND EXISTS (SELECT FROM weekboard._boards WHERE id = :board_id) AS is_kept
    FROM weekboard.comparisons
    WHERE board_id = :board_id AND last_item > (SELECT pruned_through FROM weekboard.feeds WHERE board_id = :board_id)
    ORDER BY last_item LIMIT :limit
),
expired AS MATERIALIZED (
    SELECT min(last_item) AS first_number, max(last_item) AS last_number FROM oldest
    WHERE (last_item >= (SELECT min(kept.last_item) FROM oldest kept WHERE kept.is_kept)) IS NOT TRUE
),
marked AS (
    UPDATE weekboard.feeds SET pruned_through = last_number FROM expired
    WHERE board_id = :board_id AND last_number IS NOT NULL
)

DELETE FROM weekboard.comparisons
WHERE board_id = :board_id
  AND last_item BETWEEN (SELECT first_number FROM expired) AND (SELECT last_number FROM expired)
