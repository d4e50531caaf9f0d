-- Gives a batch up as a lock timeout would, so that it is tried again where it holds up nobody.
CREATE OR REPLACE FUNCTION weekboard._too_slow() RETURNS jsonb
LANGUAGE plpgsql VOLATILE AS $$
BEGIN
    RAISE 'a tally is too large for the quick writers' USING ERRCODE = 'lock_not_available';
END
$$;

COMMENT ON FUNCTION weekboard._too_slow IS 'Private to Weekboard.';
