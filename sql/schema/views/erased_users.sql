CREATE OR REPLACE VIEW weekboard.erased_users AS
SELECT * FROM (SELECT user_hash, erased_at FROM weekboard.erasures) read_only;

COMMENT ON VIEW weekboard.erased_users IS 'The SHA-256 of each erased user''s id in UTF-8, for warehouses to follow.';
