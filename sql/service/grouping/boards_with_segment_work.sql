-- The boards that have users to move, or a period that has ended and still follows attributes.
SELECT id FROM weekboard._boards b
WHERE (SELECT min(c.id) FROM weekboard.segment_changes c WHERE board_id = b.id) IS NOT NULL
   OR id = ANY (ARRAY(
       SELECT (SELECT board_id FROM weekboard.board_periods p WHERE p.id = period_id AND ends_at <= :now)
       FROM weekboard.period_divisions WHERE follows_attributes))
