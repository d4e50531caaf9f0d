-- Names the board on the seats of a period's next groups, which puts them into the index by league.
WITH
cut AS MATERIALIZED (
    SELECT max(group_id) AS last_group
    FROM (SELECT {{seat_group}} AS group_id FROM weekboard.scores
          WHERE period_id = :period_id AND first_group IS NOT NULL AND {{seat_group}} >= :group_id
            AND :top_level IS NOT NULL
          ORDER BY 1 LIMIT :limit) batch
),
-- Rows are locked in key order, as batches of events lock them, so the two cannot deadlock.
named AS (
    UPDATE weekboard.scores SET board_id = :board_id
    WHERE period_id = :period_id AND user_id = ANY (ARRAY(
        SELECT user_id FROM weekboard.scores
        WHERE period_id = :period_id AND first_group IS NOT NULL AND board_id IS NULL
          AND {{seat_group}} BETWEEN :group_id AND (SELECT last_group FROM cut)
        ORDER BY user_id FOR NO KEY UPDATE))
),
finished AS (DELETE FROM weekboard.unmended_periods USING cut WHERE period_id = :period_id AND last_group IS NULL)

UPDATE weekboard.unmended_periods SET next_group = last_group + 1
FROM cut WHERE period_id = :period_id AND last_group IS NOT NULL
