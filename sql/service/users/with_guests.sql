WITH RECURSIVE family (id) AS (
    SELECT :user_id COLLATE "C" UNION DISTINCT SELECT guest_id FROM weekboard.guests, family WHERE user_id = id
)

SELECT id FROM family
