-- The kept periods that have opened, after one label and up to another. Their scores are counted up to :limit.
WITH chosen AS MATERIALIZED (
    SELECT id, label FROM weekboard.board_periods
    WHERE board_id = :board_id AND label >= :kept_from AND label > :after AND label <= :label
)
SELECT min(label) AS first, max(label) AS last, count(*) AS periods,
       (SELECT count(*) FROM (
            SELECT FROM chosen, LATERAL (
                SELECT FROM weekboard.scores WHERE period_id = chosen.id AND {{whole_period}}
                ORDER BY group_id LIMIT :limit) some_scores
            LIMIT :limit) counted) AS scores
FROM chosen
HAVING count(*) > 0
