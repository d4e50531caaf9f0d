-- The rows that a rebuild gives a period, and its preview ranks. One that is to go has no tally.
-- In a divided period every user has a row by now, and keeps its seat even with nothing to count.
WITH
expected AS ({{expected_scores}}),
actual AS ({{seated_scores}}),
-- A full join is never a nested loop, however wrong the row estimates are.
paired AS (
    SELECT user_id, coalesce(e.tally, CASE WHEN :is_divided THEN '{}'::jsonb END) AS tally,
           coalesce(e.own_points, 0) AS own_points, coalesce(e.carried_points, 0) AS carried_points, :label AS label,
           CASE WHEN :is_divided THEN a.total_groups ELSE :total_groups END AS total_groups,
           :results_version > 0 AND user_id IN ({{excluded_users}}) AS excluded, e.reached_at,
           CASE WHEN :is_divided THEN a.first_group END AS first_group,
           CASE WHEN :is_divided THEN a.league END AS league,
           CASE WHEN :is_divided THEN a.board_id END AS board_id,
           CASE WHEN :is_divided THEN a.placed_version END AS placed_version,
           CASE WHEN :is_divided THEN a.inherited_league END AS inherited_league,
           CASE WHEN :is_divided THEN a.segment END AS segment, CASE WHEN :is_divided THEN a.reason END AS reason,
           a.tally AS old_tally, a.own_points AS old_own, a.carried_points AS old_carry, a.label AS old_label,
           a.total_groups AS old_groups, a.excluded AS old_excluded, a.reached_at AS old_time,
           a.first_group AS old_first
    FROM expected e FULL JOIN actual a USING (user_id)
)

SELECT user_id, tally, own_points, carried_points, label, total_groups, excluded, reached_at,
       first_group, league, board_id, placed_version, inherited_league, segment, reason,
       ((old_tally, old_own, old_carry, old_label, old_groups, old_excluded, old_time, old_first) IS DISTINCT FROM
           (tally, own_points, carried_points, label COLLATE "C", total_groups, excluded, reached_at, first_group))
       AS differs
FROM paired
