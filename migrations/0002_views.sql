-- The public SQL interface.

-- The window partitions by the very columns that the view exposes, so that a filter on them
-- is pushed below it and reaches the index.
CREATE VIEW weekboard.standings AS
SELECT b.name AS board, p.label AS period, s.group_id,
       rank() OVER (PARTITION BY b.name, p.label, s.group_id ORDER BY s.points DESC) AS rank,
       s.user_id, s.points,
       s.own_points::double precision AS own_points,
       s.carried_points::double precision AS carried_points
FROM weekboard.boards b
JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label >= b.kept_from
JOIN weekboard.scores s ON s.period_id = p.id AND s.group_id IS NOT NULL
WHERE b.name IS NOT NULL
  AND NOT EXISTS (SELECT FROM weekboard.users u WHERE u.user_id = s.user_id AND u.hidden);

COMMENT ON VIEW weekboard.standings IS
    'Every user''s rank in their group. Filter by board, period and group_id to use the index.';
COMMENT ON COLUMN weekboard.standings.rank IS 'Equal points share a rank: 1, 2, 2, 4.';
COMMENT ON COLUMN weekboard.standings.points IS 'own_points + carried_points.';
COMMENT ON COLUMN weekboard.standings.own_points IS 'What the period''s policy gives for the user''s events in it.';
COMMENT ON COLUMN weekboard.standings.carried_points IS 'What was carried over from the period before.';

CREATE VIEW weekboard.group_stats AS
SELECT b.name AS board, p.label AS period, s.group_id,
       count(*) AS players,
       sum(s.own_points + s.carried_points)::double precision AS total_points,
       max(s.points) AS top_points,
       ((percentile_disc(0.5) WITHIN GROUP (ORDER BY s.own_points + s.carried_points)
         + percentile_disc(0.5) WITHIN GROUP (ORDER BY s.own_points + s.carried_points DESC)
        ) * 0.5)::double precision AS median_points
FROM weekboard.boards b
JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label >= b.kept_from
JOIN weekboard.scores s ON s.period_id = p.id AND s.group_id IS NOT NULL
WHERE b.name IS NOT NULL
  AND NOT EXISTS (SELECT FROM weekboard.users u WHERE u.user_id = s.user_id AND u.hidden)
GROUP BY b.name, p.label, s.group_id;

COMMENT ON VIEW weekboard.group_stats IS 'One row for each group that has a player.';

CREATE VIEW weekboard.periods AS
SELECT b.name AS board, p.label AS period, p.previous_label AS previous_period,
       p.starts_at, p.ends_at, p.total_groups, p.policy, p.carry_over::double precision AS carry_over
FROM weekboard.boards b
JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label >= b.kept_from
WHERE b.name IS NOT NULL;

COMMENT ON VIEW weekboard.periods IS 'The periods that have opened, with the rules that each is scored by.';
COMMENT ON COLUMN weekboard.periods.previous_period IS 'The label of the period just before, opened or not.';
COMMENT ON COLUMN weekboard.periods.ends_at IS 'Exclusive. Both bounds are null on an all-time board.';

CREATE VIEW weekboard.tallies AS
SELECT b.name AS board, p.label AS period, s.group_id, s.user_id, t.key COLLATE "C" AS kind,
       (t.value -> 0)::bigint AS events, (t.value -> 1)::numeric AS total
FROM weekboard.boards b
JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label >= b.kept_from
JOIN weekboard.scores s ON s.period_id = p.id AND s.group_id IS NOT NULL
CROSS JOIN jsonb_each(s.tally) t
WHERE b.name IS NOT NULL
  AND NOT EXISTS (SELECT FROM weekboard.users u WHERE u.user_id = s.user_id AND u.hidden);

COMMENT ON VIEW weekboard.tallies IS 'Each user''s number of events and exact sum of amounts, per period and kind.';

CREATE VIEW weekboard.activity AS
SELECT user_id, event_id, kind, amount, occurred_at, received_at, metadata FROM weekboard.events;

COMMENT ON VIEW weekboard.activity IS 'The ledger: every event once, those of hidden users included.';

CREATE VIEW weekboard.dead_letters AS
SELECT topic, partition, "offset", rejected_at, cause, payload FROM weekboard.rejected_records;

COMMENT ON VIEW weekboard.dead_letters IS
    'Kafka records that were not valid events, with their position and the cause.';

CREATE FUNCTION weekboard.ranking_of(board text, period text, user_id text) RETURNS SETOF weekboard.standings
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT s.* FROM weekboard.standings s
    WHERE s.board = $1 COLLATE "C" AND s.period = $2 COLLATE "C"
      AND s.group_id = (SELECT weekboard.group_of($3 COLLATE "C", p.period, p.total_groups)
                        FROM weekboard.periods p WHERE p.board = $1 COLLATE "C" AND p.period = $2 COLLATE "C")
    ORDER BY s.rank, s.user_id
$$;

COMMENT ON FUNCTION weekboard.ranking_of IS 'The standings of a user''s group, whether or not the user has scored.';
