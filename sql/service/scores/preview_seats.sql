-- Seats a period's newcomers, :user_ids, in its scratch period, :target_id, and counts them by league.
WITH
arrivals AS MATERIALIZED (SELECT :user_ids AS user_ids),
due AS MATERIALIZED (
    SELECT dues.user_id, turn, least(league, coalesce(:top_level, 0)) AS level, placed
    FROM arrivals, LATERAL ({{due_leagues}}) dues
),
seated AS (
    INSERT INTO pg_temp.previewed_seats (user_id, first_group, total_groups, league, inherited_league)
    SELECT user_id, first_group, total_groups, CASE WHEN :top_level IS NOT NULL THEN level END, placed
    FROM weekboard._next_seats(:target_id, ARRAY(SELECT d.level FROM due d ORDER BY d.turn))
    FULL JOIN due USING (turn)
)

SELECT level, count(*) FROM due GROUP BY level
