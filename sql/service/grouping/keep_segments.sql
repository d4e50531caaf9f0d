-- Lets periods that have ended keep their segments. Their recorded rules change in that alone, so that no damage is
-- recorded with it.
WITH kept AS (UPDATE weekboard.period_divisions SET follows_attributes = false WHERE period_id = ANY (:period_ids))

UPDATE weekboard.recorded_rules SET rules = jsonb_set(rules, '{division,follows_attributes}', 'false')
WHERE period_id = ANY (:period_ids)
