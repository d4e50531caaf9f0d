CREATE OR REPLACE VIEW weekboard.user_attributes AS
SELECT * FROM (SELECT user_id, attributes FROM weekboard.users WHERE attributes IS NOT NULL) read_only;

COMMENT ON VIEW weekboard.user_attributes IS 'The users who have attributes. It is private, and not for analysts.';
