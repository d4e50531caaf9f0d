-- Who was left out at a period's close. Until a period of an earlier release is mended, only its rows say.
SELECT user_id FROM weekboard.exclusions WHERE period_id = :period_id
UNION ALL
SELECT user_id FROM weekboard.scores
-- Citus cannot plan a subquery without a column.
WHERE EXISTS (SELECT true FROM weekboard.unmended_periods u WHERE u.period_id = :period_id)
  AND period_id = :period_id AND {{whole_period}} AND excluded
