-- After a crash between the two phases of a commit, Citus leaves a batch's events prepared on its workers until it
-- next recovers them. Their points count already, so whoever scores from the ledger must not wait for that.
CREATE OR REPLACE FUNCTION weekboard._finish_commits() RETURNS void
LANGUAGE plpgsql VOLATILE AS $$
BEGIN
    IF has_function_privilege(to_regprocedure('pg_catalog.recover_prepared_transactions()'), 'EXECUTE')
       AND NOT pg_is_in_recovery() THEN
        PERFORM pg_catalog.recover_prepared_transactions();
        -- Rolls back only its lock, which would keep all other recovery waiting until the caller commits.
        RAISE raise_exception;
    END IF;
EXCEPTION WHEN raise_exception THEN
    RETURN;
END
$$;

COMMENT ON FUNCTION weekboard._finish_commits IS 'Private to Weekboard.';
