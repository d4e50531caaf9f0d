-- For each of these users who has any, the guests who were merged into them, and those guests' own.
WITH RECURSIVE family (account, member) AS (
    SELECT user_id, guest_id FROM weekboard.guests WHERE user_id = ANY (:user_ids)
    UNION DISTINCT
    SELECT account, guest_id FROM weekboard.guests, family WHERE user_id = member
)

SELECT account, array_agg(member) AS guest_ids FROM family GROUP BY account
