CREATE OR REPLACE VIEW weekboard.user_profiles AS
SELECT * FROM (
    SELECT user_id, profile::jsonb AS profile, hidden FROM weekboard.users WHERE profile IS NOT NULL OR hidden
) read_only;

COMMENT ON VIEW weekboard.user_profiles IS 'The users who have a profile or are hidden.';
