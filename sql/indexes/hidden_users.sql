-- For closing a period, which must not read every profile.
CREATE INDEX {{concurrently}} hidden_users ON weekboard.users (user_id) WHERE hidden
