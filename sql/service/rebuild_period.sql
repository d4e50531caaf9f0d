-- Makes a period's scores what the ledger says, writing only the rows that differ.
WITH {{expected_scores}},
-- A full join is never a nested loop, however wrong the row estimates are.
differing AS MATERIALIZED (
    SELECT user_id, e.tally, e.own_points, e.carried_points
    FROM expected e FULL JOIN actual a USING (user_id)
    WHERE (e.tally, e.own_points, e.carried_points, :label, :total_groups)
          IS DISTINCT FROM (a.tally, a.own_points, a.carried_points, a.label, a.total_groups)
),
-- Rows that nothing accounts for.
removed AS (
    DELETE FROM weekboard.scores
    WHERE period_id = :period_id AND user_id = ANY (ARRAY(SELECT user_id FROM differing WHERE tally IS NULL))
),
-- Rows that are missing or wrong.
written AS (
    INSERT INTO weekboard.scores (period_id, label, total_groups, user_id, tally, own_points, carried_points)
    SELECT :period_id, :label, :total_groups, user_id, tally, own_points, carried_points
    FROM differing WHERE tally IS NOT NULL
    ON CONFLICT (user_id, period_id) DO UPDATE
    SET (label, total_groups, tally, own_points, carried_points) =
        (excluded.label, excluded.total_groups, excluded.tally, excluded.own_points, excluded.carried_points)
)
INSERT INTO weekboard.carry_queue (period_id, user_id) SELECT :period_id, user_id FROM differing WHERE :feeds_next
