SELECT last_item, at, label, items,
       coalesce((SELECT user_ids FROM weekboard.compared_groups g
                 WHERE (g.board_id, g.label, g.generation, g.group_id)
                       = (c.board_id, c.label, c.generation, c.group_id)), '{}') AS user_ids
FROM weekboard.comparisons c
WHERE board_id = :board_id AND last_item > (SELECT :number) AND last_item <= :limit + (
    SELECT min(last_item) FROM weekboard.comparisons WHERE board_id = :board_id AND last_item > (SELECT :number))
ORDER BY last_item
