-- Lets an existing role read the public views, and on Citus the ledger's table. Run it as the schema's owner.
-- psql -v role=analyst -f grant_read_only.sql
GRANT USAGE ON SCHEMA weekboard TO :"role";
GRANT SELECT ON weekboard.standings TO :"role";
GRANT SELECT ON weekboard.group_stats TO :"role";
GRANT SELECT ON weekboard.periods TO :"role";
GRANT SELECT ON weekboard.tallies TO :"role";
GRANT SELECT ON weekboard.activity TO :"role";
GRANT SELECT ON weekboard.dead_letters TO :"role";
GRANT SELECT ON weekboard.webhook_deliveries TO :"role";
GRANT SELECT ON weekboard.user_profiles TO :"role";
GRANT SELECT ON weekboard.erased_users TO :"role";
GRANT SELECT ON weekboard.audit_log TO :"role";
GRANT SELECT ON weekboard.notifications TO :"role";
GRANT SELECT ON weekboard._places TO :"role";
GRANT SELECT ON weekboard._ranks TO :"role";
-- Citus reads the shards behind `activity` with the reader's own rights, not with those of the view's owner.
SELECT format('GRANT SELECT ON weekboard.events TO %I', :'role') FROM pg_extension WHERE extname = 'citus'
\gexec
