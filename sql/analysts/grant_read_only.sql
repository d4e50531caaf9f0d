-- Lets an existing role read the public views, and nothing else. Run it as the schema's owner.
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
GRANT SELECT ON weekboard._places TO :"role";
GRANT SELECT ON weekboard._ranks TO :"role";
