-- The ranking of the group that a user is in, whether or not they have scored.
-- psql -v board=weekly -v period=2026-W52 -v user=42 -f user_group.sql
SELECT group_id, rank, user_id, points, user_id = :'user' AS is_user
FROM weekboard.ranking_of(:'board', :'period', :'user')
ORDER BY rank, user_id;
