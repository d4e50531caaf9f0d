SELECT group_id, league, segment, rank, user_id, points,
       (SELECT profile ->> 'name' FROM weekboard.users u WHERE u.user_id = s.user_id) AS name
FROM weekboard.standings s
WHERE board = :board AND period = :label AND rank <= 3 AND (:min_points IS NULL OR points >= :min_points)
ORDER BY group_id, rank, user_id LIMIT :limit OFFSET :offset
