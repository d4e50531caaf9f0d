-- Each way in which a period's rows differ from what the ledger says.
WITH
expected AS ({{expected_scores}}),
actual AS ({{actual_scores}}),
-- Carry converges in the background, so one that is still on its way is no difference.
compared AS (
    SELECT user_id, e.tally AS expected_tally, e.own_points AS expected_own, e.carried_points AS expected_carry,
           a.tally, a.own_points, a.carried_points, a.group_id, a.label, a.first_group,
           a.excluded, :results_version > 0 AND user_id IN ({{excluded_users}}) AS expected_excluded,
           a.reached_at, e.reached_at AS expected_time,
           CASE WHEN :is_divided THEN a.total_groups ELSE :total_groups END AS total_groups,
           (:previous_id IS NOT NULL AND :carry_over::numeric > 0 AND NOT :previous_queued)
               OR user_id IN (SELECT user_id FROM weekboard.carry_queue WHERE period_id = :previous_id)
               AS carry_pending
    FROM expected e FULL JOIN actual a USING (user_id)
)
SELECT :label AS period, user_id, what, stored, expected,
       -- A tally starts with its count of events.
       :is_frozen AND jsonb_typeof(coalesce(tally, 'null')) = 'object' AND EXISTS (
           SELECT true FROM jsonb_each(tally) WHERE value -> 0 > coalesce(expected_tally -> key -> 0, '0')) AS is_lost
FROM compared, LATERAL (VALUES
    ('tally', coalesce(tally, '{}') <> coalesce(expected_tally, '{}'), tally::text, expected_tally::text),
    ('own points', coalesce(own_points, 0) <> coalesce(expected_own, 0),
        trim_scale(own_points)::text, trim_scale(expected_own)::text),
    ('carried points', coalesce(carried_points, 0) <> coalesce(expected_carry, 0) AND NOT carry_pending,
        trim_scale(carried_points)::text, trim_scale(expected_carry)::text),
    ('time of the points', reached_at IS DISTINCT FROM expected_time AND tally = expected_tally,
        reached_at::text, expected_time::text),
    ('group', group_id <> weekboard.group_of(user_id, :label, total_groups),
        group_id::text, weekboard.group_of(user_id, :label, total_groups)::text),
    ('label', label <> :label, label, :label),
    ('seat', first_group IS NOT NULL AND NOT :is_divided, 'one in a wave or league', NULL),
    -- Schema version 11 marked an empty seat as excluded.
    ('excluded', excluded <> expected_excluded AND (tally <> '{}' OR carried_points <> 0),
        excluded::text, expected_excluded::text),
    ('score', tally = '{}' AND carried_points = 0 AND expected_tally IS NULL AND NOT :is_divided,
        'an empty one', NULL)
) AS checks (what, differs, stored, expected)
WHERE differs
