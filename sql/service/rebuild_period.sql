-- Makes a period's scores what the ledger says, writing only the rows that differ.
-- In a wave or a league every user has a row by now, and keeps its place even with nothing to count.
WITH {{expected_scores}},
-- A full join is never a nested loop, however wrong the row estimates are.
paired AS (
    SELECT user_id, coalesce(e.tally, CASE WHEN :is_divided THEN '{}'::jsonb END) AS tally,
           coalesce(e.own_points, 0) AS own_points, coalesce(e.carried_points, 0) AS carried_points, :label AS label,
           CASE WHEN :is_divided THEN a.total_groups ELSE :total_groups END AS total_groups,
           e.tally IS NULL OR :results_version > 0 AND a.excluded IS TRUE AS excluded, e.reached_at,
           ROW(a.tally, a.own_points, a.carried_points, a.label, a.total_groups, a.excluded, a.reached_at) AS stored
    FROM expected e FULL JOIN actual a USING (user_id)
),
differing AS MATERIALIZED (
    SELECT user_id, tally, own_points, carried_points, label, total_groups, excluded, reached_at FROM paired
    WHERE stored IS DISTINCT FROM
          ROW(tally, own_points, carried_points, label COLLATE "C", total_groups, excluded, reached_at)
),
-- Rows that nothing accounts for.
removed AS (
    DELETE FROM weekboard.scores
    WHERE period_id = :period_id AND user_id = ANY (ARRAY(SELECT user_id FROM differing WHERE tally IS NULL))
),
-- Rows that are missing or wrong.
written AS (
    INSERT INTO weekboard.scores
        (period_id, user_id, tally, own_points, carried_points, label, total_groups, excluded, reached_at)
    SELECT :period_id, * FROM differing WHERE tally IS NOT NULL
    ON CONFLICT (user_id, period_id) DO UPDATE
    SET (label, total_groups, tally, own_points, carried_points, excluded, reached_at) = (
        excluded.label, excluded.total_groups, excluded.tally, excluded.own_points, excluded.carried_points,
        excluded.excluded, excluded.reached_at)
)
INSERT INTO weekboard.carry_queue (period_id, user_id) SELECT :period_id, user_id FROM differing WHERE :feeds_next
