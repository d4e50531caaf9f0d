CREATE OR REPLACE VIEW weekboard.standings AS
SELECT b.name AS board, r.label AS period, r.group_id, r.rank, r.user_id, r.points,
       r.own_points::double precision AS own_points, r.carried_points::double precision AS carried_points,
       r.league_name AS league, (ARRAY['demoted', 'stays', 'promoted'])[r.step + 2] AS outcome, r.segment
FROM weekboard.boards b
JOIN weekboard._ranks r ON r.board_id = b.id AND r.label >= b.kept_from
WHERE b.name IS NOT NULL AND NOT r.is_gap;

COMMENT ON VIEW weekboard.standings IS
    'Every user''s rank in their group. Filter by board, period and group_id to use the index.';
COMMENT ON COLUMN weekboard.standings.rank IS 'By the board''s order and ties. Shared ranks run 1, 2, 2, 4.';
COMMENT ON COLUMN weekboard.standings.points IS 'own_points + carried_points.';
COMMENT ON COLUMN weekboard.standings.own_points IS 'What the period''s policy gives for the user''s events in it.';
COMMENT ON COLUMN weekboard.standings.carried_points IS 'What was carried over from the period before.';
COMMENT ON COLUMN weekboard.standings.league IS 'The league''s name; null in a period without leagues.';
COMMENT ON COLUMN weekboard.standings.outcome IS 'promoted, demoted or stays, as things stand.';
COMMENT ON COLUMN weekboard.standings.segment IS 'Null without segments, and for the users who lack the attribute.';
