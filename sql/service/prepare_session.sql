-- Settings that Weekboard depends on, whatever the role's and the database's defaults.
SELECT set_config(name, wanted, false)
FROM (VALUES
    -- Locking, then reading, works only if each statement takes a new snapshot.
    ('default_transaction_isolation', 'read committed'),
    -- Weekboard has time limits of its own. A shorter one would make a long job start over for ever.
    ('statement_timeout', '0'),
    -- It enforces them by hanging up, which a running statement notices only if it looks.
    ('client_connection_check_interval', '1s')
) settings (name, wanted)
-- PostgreSQL on Windows cannot look.
WHERE current_setting(name) <> wanted AND (name NOT LIKE 'client%' OR version() !~* 'windows|msvc|visual c|mingw')
