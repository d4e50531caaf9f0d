-- The users of a period whom its stored cut-offs would give another outcome than its ranking does.
SELECT :label AS period, user_id, 'step by the stored cut-offs' AS what, stored.step::text AS stored,
       r.step::text AS expected
FROM weekboard._ranks r, weekboard._cut_off_step(period_id, group_id, points, reached_at) stored
WHERE period_id = :period_id AND stored.step <> r.step
  AND EXISTS (SELECT FROM weekboard.cut_offs WHERE period_id = :period_id AND revision = :revision)
ORDER BY user_id
