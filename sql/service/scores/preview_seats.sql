-- Seats a period's newcomers, :user_ids, in its scratch period, :target_id, and counts them by league.
-- Those who have opted out get no seat, and no ranking would show them.
WITH
arrivals AS MATERIALIZED (
    SELECT array_agg(arrival ORDER BY turn) AS user_ids FROM unnest(:user_ids) WITH ORDINALITY AS u (arrival, turn)
    WHERE NOT EXISTS (SELECT FROM ({{opted_out}}) o WHERE o.user_id = arrival)
),
due AS MATERIALIZED (
    SELECT dues.user_id, turn, least(league, coalesce(:top_level, 0)) AS level, placed, segment
    FROM arrivals, LATERAL ({{due_leagues}}) dues, weekboard._segment_of(:segment_by, dues.user_id)
),
seated AS (
    INSERT INTO pg_temp.previewed_seats (user_id, first_group, total_groups, league, inherited_league)
    SELECT user_id, first_group, total_groups, CASE WHEN :top_level IS NOT NULL THEN level END, placed
    FROM weekboard._next_seats(:target_id, ARRAY(SELECT d.level FROM due d ORDER BY d.turn),
                               ARRAY(SELECT d.segment FROM due d ORDER BY d.turn))
    FULL JOIN due USING (turn)
)

SELECT level, count(*) FROM due GROUP BY level
