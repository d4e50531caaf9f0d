-- Replaces the attributes of users whose rows the caller holds. Returns those whose attributes differ, each with the
-- names of the ones that do.
UPDATE weekboard.users u SET attributes = nullif(given.attributes, '{}')
FROM (
    SELECT *, (SELECT coalesce(attributes, '{}') FROM weekboard.users WHERE user_id = g.user_id) AS before
    FROM unnest(:user_ids, :attributes) AS g (user_id, attributes)
    -- Has `before` looked up once.
    OFFSET 0
) given
WHERE u.user_id = given.user_id AND u.user_id = ANY (:user_ids) AND before <> given.attributes
RETURNING u.user_id, (SELECT jsonb_agg(name ORDER BY name) FROM jsonb_object_keys(before || given.attributes) AS name
                      WHERE before -> name IS DISTINCT FROM given.attributes -> name) AS names
