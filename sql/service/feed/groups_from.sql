-- The first groups from :group_id on that have a score, or had one. A period may have billions of empty groups, so this
-- steps through the index from each group to the next.
WITH RECURSIVE scored (id) AS (
    SELECT :group_id - 1
    UNION ALL
    SELECT CASE WHEN :is_divided
        THEN (SELECT {{seat_group}} FROM weekboard.scores
              WHERE period_id = :period_id AND first_group IS NOT NULL AND {{seat_group}} > id ORDER BY 1 LIMIT 1)
        ELSE (SELECT group_id FROM weekboard.scores WHERE period_id = :period_id AND group_id > id ORDER BY 1 LIMIT 1)
    END
    FROM scored WHERE id IS NOT NULL
)

(SELECT id FROM scored WHERE id >= :group_id LIMIT :limit)
UNION DISTINCT
(
    SELECT group_id FROM weekboard.compared_groups
    WHERE board_id = :board_id AND label = :label AND generation = :generation AND group_id >= :group_id
    ORDER BY group_id LIMIT :limit
)
ORDER BY 1 LIMIT :limit
