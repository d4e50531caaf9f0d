-- The changes committed since an earlier snapshot: those of transactions that had not begun then or
-- were still running. Commits do not land in id order, so following by "id greater than the last seen"
-- would miss some.
-- There is always one row, to carry this statement's own snapshot.
SELECT timeline, snapshot, is_read_only, statement_timestamp() AS taken_at, scope, xid::text::bigint AS xid,
       batch_number, period_ids, user_ids, group_ids, reached_ats,
       -- A row that another transaction wrote may come from a dump, and be far older than its xid says.
       CASE WHEN written_by = xid::xid THEN points END AS points
FROM (
    SELECT weekboard._timeline() AS timeline, pg_current_snapshot()::text AS snapshot,
           current_setting('transaction_read_only')::boolean AS is_read_only
    -- Has these worked out once, and not for each change.
    LIMIT ALL OFFSET 0
) always
LEFT JOIN (
    -- The upper bound passes over rows restored from another cluster's dump.
    SELECT *, xmin AS written_by FROM weekboard.changes
    WHERE xid >= (SELECT :first_unstarted::xid8) AND xid < (SELECT pg_snapshot_xmax(pg_current_snapshot()))
    UNION ALL
    SELECT *, xmin FROM weekboard.changes WHERE xid = ANY ((SELECT :running_xids::xid8[])::xid8[])
) changes ON xid NOT IN (SELECT unnest(:applied_xids::xid8[]))
