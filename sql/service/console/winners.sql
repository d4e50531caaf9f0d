SELECT group_id, league, segment, rank, user_id, points,
       (SELECT profile ->> 'name' FROM weekboard.users u WHERE u.user_id = s.user_id) AS name
FROM weekboard.standings s
WHERE board = :board AND period = :label AND rank <= 3 AND (points > 0 OR :lowest_wins)
ORDER BY group_id, rank, user_id LIMIT :limit OFFSET :offset
