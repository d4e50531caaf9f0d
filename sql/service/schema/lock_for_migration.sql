-- Takes the locks that every migration needs, in the order in which traffic takes them, so that neither waits for
-- the other in a circle. Does nothing in an empty schema.
DO $$
DECLARE
    name text;
BEGIN
    -- This mode holds up nobody, and autovacuum gives way only to one who has waited for a second.
    SET LOCAL lock_timeout = '3s';
    FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'weekboard' LOOP
        EXECUTE format('LOCK weekboard.%I IN SHARE UPDATE EXCLUSIVE MODE', name);
    END LOOP;

    -- Every statement on a table queues behind a migration that waits for it, so from here on it does not wait long.
    SET LOCAL lock_timeout = '150ms';
    IF to_regclass('weekboard.events') IS NOT NULL THEN
        -- A batch of events starts here, so this lets those in flight end and keeps new ones out.
        LOCK weekboard.events IN SHARE MODE;
    END IF;
    -- Public views come before the private ones that they read. LOCK would take each view's tables too.
    FOR name IN SELECT viewname FROM pg_views WHERE schemaname = 'weekboard'
                ORDER BY starts_with(viewname, '_'), viewname DESC LOOP
        EXECUTE format('ALTER VIEW weekboard.%I RESET (check_option)', name);
    END LOOP;
END
$$
