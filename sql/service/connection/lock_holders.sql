-- The advisory locks of one class that are held in this database.
SELECT objid, mode, virtualtransaction FROM pg_locks
WHERE locktype = 'advisory' AND classid = :class::oid AND granted
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
