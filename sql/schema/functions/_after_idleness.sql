-- What is left of a league to one who has been idle since then. See Idleness in src/rules/idleness.rs.
CREATE OR REPLACE FUNCTION weekboard._after_idleness(league integer, idle_since timestamptz, idleness jsonb)
RETURNS integer LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    steps integer := 0;
BEGIN
    WHILE league - steps > (idleness -> 'floor')::integer
          AND idle_since <= (idleness -> 'marks' ->> steps)::timestamptz LOOP
        steps := steps + 1;
    END LOOP;
    RETURN league - steps;
END
$$;

COMMENT ON FUNCTION weekboard._after_idleness IS 'Private to Weekboard.';
