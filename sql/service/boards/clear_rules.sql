-- Makes way for restore_rules.sql. Waves and segments are not recorded, and stay.
WITH
undivided AS (DELETE FROM weekboard.period_divisions WHERE period_id = :period_id),
unclosed AS (DELETE FROM weekboard.period_results WHERE period_id = :period_id)

DELETE FROM weekboard.group_ranges g USING weekboard.recorded_rules r
WHERE g.period_id = :period_id AND r.period_id = :period_id AND rules #>> '{division,groups_per_wave}' IS NULL
  AND rules #>> '{division,segment_by}' IS NULL
  AND NOT rules -> 'ranges' @> jsonb_build_array(jsonb_build_object('first_group', first_group))
