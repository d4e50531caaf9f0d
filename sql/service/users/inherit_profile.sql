-- The user keeps a profile that they have, and is hidden if either of the two was.
INSERT INTO weekboard.users AS old (user_id, profile, hidden)
SELECT :user_id, profile, hidden FROM weekboard.users WHERE user_id = :guest_id
ON CONFLICT (user_id) DO UPDATE
SET profile = coalesce(old.profile, excluded.profile), hidden = old.hidden OR excluded.hidden
