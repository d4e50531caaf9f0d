CREATE OR REPLACE VIEW weekboard.user_profiles AS
SELECT user_id, profile::jsonb AS profile, hidden FROM weekboard.users WHERE profile IS NOT NULL OR hidden;

COMMENT ON VIEW weekboard.user_profiles IS 'The users who have a profile or are hidden.';
