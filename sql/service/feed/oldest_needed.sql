-- For the feed `f`: when its oldest item was made, and the first period and generation whose groups it still needs.
SELECT oldest.at, coalesce(oldest.label, f.label, '~') AS label,
       coalesce(oldest.generation, f.generation, 0) AS generation
FROM (SELECT f.board_id) feed
LEFT JOIN LATERAL (
    SELECT at, label, generation FROM weekboard.comparisons c
    WHERE c.board_id = feed.board_id AND c.last_item > f.pruned_through ORDER BY c.last_item LIMIT 1
) oldest ON true
