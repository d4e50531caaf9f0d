-- Up to :limit rows of each of some groups, as arrays, which cost far less to send and to read than rows do.
-- Sub-selects hide the values from the planner, so that it caches one plan.
SELECT number, (SELECT pg_current_snapshot()::text) AS snapshot, members.*
FROM (
    SELECT * FROM unnest((SELECT :period_ids), :revisions, :group_ids) WITH ORDINALITY
         AS keys (period_id, revision, group_id, number), LATERAL ({{period_of_group}}) period
    -- Has the period looked up once for each group, so that one branch of group_rows.sql is skipped whole.
    OFFSET 0
) wanted, LATERAL (
    SELECT coalesce(array_agg(user_id), '{}') AS user_ids, coalesce(array_agg(points), '{}') AS points,
           coalesce(array_agg(profile), '{}') AS profiles, coalesce(array_agg(reached_at), '{}') AS reached_ats,
           coalesce(array_agg(visibility), '{}') AS visibilities,
           array_agg(reason) FILTER (WHERE wanted.is_divided) AS reasons
    FROM (SELECT * FROM ({{group_rows}}) all_rows LIMIT (SELECT :limit)) some_rows
) members
