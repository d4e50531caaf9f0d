-- Gives each user a row and locks it, in key order, so that two callers cannot deadlock. A null profile changes none.
INSERT INTO weekboard.users (user_id, profile)
SELECT user_id, profile::json FROM unnest(:user_ids, :profiles) AS given (user_id, profile)
ON CONFLICT (user_id) DO UPDATE SET profile = excluded.profile WHERE excluded.profile IS NOT NULL
