-- A row's own time is from before its commit, which may have stalled. So it goes only if an earlier snapshot saw it,
-- or if it was restored from another cluster's dump and no snapshot will.
DELETE FROM weekboard.changes
WHERE logged_at < statement_timestamp() - make_interval(secs => :seconds)
  AND (pg_visible_in_snapshot(xid, :snapshot::pg_snapshot) OR xid >= (SELECT pg_snapshot_xmax(pg_current_snapshot())))
