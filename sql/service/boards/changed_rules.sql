-- Each of a period's rules that differs from its record.
SELECT :label AS period, NULL::text AS user_id, key AS what, present.rules ->> key AS stored,
       recorded.rules ->> key AS expected
FROM weekboard.recorded_rules recorded
JOIN weekboard._period_rules present USING (period_id), jsonb_object_keys(recorded.rules) AS key
WHERE period_id = :period_id AND present.rules -> key IS DISTINCT FROM recorded.rules -> key
