CREATE OR REPLACE VIEW weekboard.tallies AS
SELECT b.name AS board, p.label AS period, s.group_id, s.user_id, t.key COLLATE "C" AS kind,
       (t.value -> 0)::bigint AS events, (t.value -> 1)::numeric AS total
FROM weekboard.boards b
JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label >= b.kept_from
JOIN weekboard._places s ON s.period_id = p.id
CROSS JOIN jsonb_each(s.tally) t
WHERE b.name IS NOT NULL AND NOT s.is_gap;

COMMENT ON VIEW weekboard.tallies IS 'Each user''s number of events and exact sum of amounts, per period and kind.';
