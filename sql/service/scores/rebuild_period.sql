-- Writes what the ledger says a period's scores are: all rows to a draft, or in place only those that differ.
-- In a wave or a league every user has a row by now, and keeps its seat even with nothing to count.
WITH
expected AS ({{expected_scores}}),
actual AS ({{actual_scores}}),
-- A full join is never a nested loop, however wrong the row estimates are.
paired AS (
    SELECT user_id, coalesce(e.tally, CASE WHEN :is_divided THEN '{}'::jsonb END) AS tally,
           coalesce(e.own_points, 0) AS own_points, coalesce(e.carried_points, 0) AS carried_points, :label AS label,
           CASE WHEN NOT :is_divided THEN :total_groups ELSE coalesce(
               -- One map for all users: a lookup for each may be planned as a walk through every wave.
               ((SELECT jsonb_object_agg(first_group, total_groups) FROM weekboard.group_ranges
                 WHERE period_id = :period_id) -> a.first_group::text)::integer, a.total_groups) END AS total_groups,
           :results_version > 0 AND a.excluded IS TRUE AS excluded, e.reached_at,
           a.first_group, a.league, a.board_id, a.placed_version, a.inherited_league,
           a.tally AS old_tally, a.own_points AS old_own, a.carried_points AS old_carry, a.label AS old_label,
           a.total_groups AS old_groups, a.excluded AS was_excluded, a.reached_at AS old_time
    FROM expected e FULL JOIN actual a USING (user_id)
),
compared AS (
    SELECT user_id, tally, own_points, carried_points, label, total_groups, excluded, reached_at,
           first_group, league, board_id, placed_version, inherited_league,
           ((old_tally, old_own, old_carry, old_label, old_groups, was_excluded, old_time) IS DISTINCT FROM
               (tally, own_points, carried_points, label COLLATE "C", total_groups, excluded, reached_at)) AS differs
    FROM paired
),
to_write AS MATERIALIZED (SELECT * FROM compared WHERE differs OR :target_id <> :period_id),
-- Rows that nothing accounts for.
removed AS (
    DELETE FROM weekboard.scores
    WHERE period_id = :target_id AND user_id = ANY (ARRAY(SELECT user_id FROM to_write WHERE tally IS NULL))
),
written AS (
    INSERT INTO weekboard.scores
        (period_id, user_id, tally, own_points, carried_points, label, total_groups, excluded, reached_at,
         first_group, league, board_id, placed_version, inherited_league)
    SELECT :target_id, user_id, tally, own_points, carried_points, label, total_groups, excluded, reached_at,
           first_group, league, board_id, placed_version, inherited_league
    -- On Citus, the ledger may show a newcomer whose seat this statement cannot see yet. The next round does.
    FROM to_write WHERE tally IS NOT NULL AND total_groups IS NOT NULL
    ON CONFLICT (user_id, period_id) DO UPDATE
    SET (label, total_groups, tally, own_points, carried_points, excluded, reached_at) = (
        excluded.label, excluded.total_groups, excluded.tally, excluded.own_points, excluded.carried_points,
        excluded.excluded, excluded.reached_at)
)

INSERT INTO weekboard.carry_queue (period_id, user_id)
SELECT :target_id, user_id FROM to_write WHERE differs AND :feeds_next
