-- The user keeps a profile or attributes that they have, and is hidden if either of the two was. Returns the names of
-- the attributes that they have taken.
WITH
guest AS MATERIALIZED (SELECT * FROM weekboard.users WHERE user_id = :guest_id),
inherited AS (
    INSERT INTO weekboard.users AS old (user_id, profile, hidden, attributes)
    SELECT :user_id, profile, hidden, attributes FROM guest
    ON CONFLICT (user_id) DO UPDATE
    SET profile = coalesce(old.profile, excluded.profile), hidden = old.hidden OR excluded.hidden,
        attributes = coalesce(old.attributes, excluded.attributes)
    RETURNING attributes
)

SELECT user_id, jsonb_path_query_array(attributes, '$.keyvalue().key') AS names
FROM (SELECT :user_id AS user_id, attributes FROM inherited JOIN guest USING (attributes)) taken
