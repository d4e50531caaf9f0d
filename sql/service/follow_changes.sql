-- The changes committed since an earlier snapshot: those of transactions that had not begun
-- then (from $1 on) or were still running ($2). Commits do not land in id order, so following
-- by "id greater than the last seen" would miss some. Those of the transactions $3 are known already.
-- There is always one row, to carry this statement's own snapshot.
SELECT pg_current_snapshot()::text AS snapshot, statement_timestamp() AS taken_at, scope, period_ids, user_ids
FROM (SELECT) always
LEFT JOIN (
    -- The upper bound passes over rows restored from another cluster's dump.
    SELECT * FROM weekboard.changes
    WHERE xid >= (SELECT $1::text::xid8) AND xid < (SELECT pg_snapshot_xmax(pg_current_snapshot()))
    UNION ALL
    SELECT * FROM weekboard.changes WHERE xid = ANY ((SELECT $2::text[]::xid8[])::xid8[])
) changes ON xid NOT IN (SELECT unnest($3::text[]::xid8[]))
