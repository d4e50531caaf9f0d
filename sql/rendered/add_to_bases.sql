-- pruning/add_to_bases(board_id, kept_from, carries_over, kinds, season_start, season_end, label, starts_at, ends_at, period_id, total_groups, carry_over, first_version, period_start, feeds_next, is_divided, top_level, segment_by, idleness, day_starts, closed_version, results_version, slice_start, slice_end, user_ids)
WITH added AS MATERIALIZED (
SELECT user_id, kind, jsonb_build_array(count(*), sum(amount)) AS measures
FROM (SELECT *, width_bucket(occurred_at, $20) AS day FROM (
SELECT * FROM weekboard.events
WHERE occurred_at >= coalesce($8, '-infinity') AND occurred_at < coalesce($9, 'infinity') AND ($4 IS NULL OR kind = ANY ($4)) AND TRUE AND occurred_at >= coalesce($5, '-infinity') AND occurred_at < coalesce($6, 'infinity')
  AND rules_version >= $13 AND rules_version < $21
  AND (voided_version IS NULL OR voided_version >= $21)
  AND (copied_version IS NULL OR copied_version < $21)
  AND ($22 > 1 OR late_on IS NULL OR $1 <> ALL (late_on))
) counted) events
WHERE occurred_at >= $23 AND occurred_at < $24 AND CASE WHEN $25 IS NULL THEN true ELSE user_id = ANY ($25) END
GROUP BY user_id, kind
)
INSERT INTO weekboard.base_tallies AS old (board_id, label, user_id, kind, measures)
SELECT $1, $7, user_id, kind, measures FROM added ORDER BY user_id
ON CONFLICT (board_id, label, user_id, kind) DO UPDATE
SET measures = (SELECT jsonb_build_array((had -> 0)::numeric + (more -> 0)::numeric, (had -> 1)::numeric + (more -> 1)::numeric) FROM (SELECT old.measures AS had, excluded.measures AS more) parts)
