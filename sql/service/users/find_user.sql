-- What is known of a user. The hiding of one who has been erased is kept by their id's hash.
SELECT user_id, profile, hidden, coalesce(attributes, '{}') AS attributes, opted_out,
       profile IS NOT NULL OR attributes IS NOT NULL OR opted_out <> '{}' OR :has_events
       OR EXISTS (SELECT FROM weekboard.scores WHERE user_id = :user_id)
       OR EXISTS (SELECT FROM weekboard.placements WHERE user_id = :user_id) AS is_known
FROM (
    SELECT user_id, profile, attributes,
           ARRAY(SELECT name FROM weekboard.opt_outs o JOIN weekboard._boards b ON b.id = board_id
                 WHERE o.user_id = :user_id AND back_at IS NULL ORDER BY name) AS opted_out,
           hidden IS TRUE OR EXISTS (
               SELECT FROM weekboard.erasures e WHERE user_hash = sha256(convert_to(:user_id, 'UTF8')) AND e.hidden
           ) AS hidden
    FROM (SELECT :user_id COLLATE "C" AS user_id) asked LEFT JOIN weekboard.users USING (user_id)
) found
