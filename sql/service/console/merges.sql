SELECT user_id, guest_id,
       (SELECT max(at) FROM weekboard.audit_entries a WHERE a.guest_id = g.guest_id AND a.user_id = g.user_id) AS at
FROM weekboard.guests g
WHERE user_id = :user_id OR guest_id = :user_id
ORDER BY at DESC NULLS LAST, guest_id ASC LIMIT 100
