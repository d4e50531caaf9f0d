-- Whether the user of the row `a` was left out at the close. Until a period of an earlier release is mended, only the row says.
:results_version > 0 AND CASE WHEN EXISTS (SELECT FROM weekboard.unmended_periods u WHERE u.period_id = :period_id)
                              THEN a.excluded IS TRUE
                              ELSE user_id IN (SELECT x.user_id FROM weekboard.exclusions x WHERE x.period_id = :period_id) END
