-- Differs after anything that may have taken commits back: a restart, a promotion, another server at the
-- same address, or a restore. A restore makes these indexes last, when all rows are in.
CREATE OR REPLACE FUNCTION weekboard._timeline() RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT left(md5(concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()),
        pg_relation_filenode(to_regclass('weekboard.installation')), to_regclass('weekboard.scores_by_group')::oid,
        to_regclass('weekboard.users_pkey')::oid, to_regclass('weekboard.period_opens_once')::oid)), 16)
$$;

COMMENT ON FUNCTION weekboard._timeline IS 'Private to Weekboard.';
