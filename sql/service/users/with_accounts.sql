WITH RECURSIVE family (id) AS (
    SELECT :user_id COLLATE "C" UNION DISTINCT SELECT user_id FROM weekboard.guests, family WHERE guest_id = id
)

SELECT id FROM family
