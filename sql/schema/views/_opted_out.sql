-- Who is out of each period. Look a user up with a scalar subquery: as a join or an EXISTS, it may be planned to read
-- all of a board's opt-outs for one group.
CREATE OR REPLACE VIEW weekboard._opted_out AS
SELECT p.id AS period_id, o.user_id
FROM weekboard.board_periods p
JOIN weekboard.opt_outs o ON o.board_id = p.board_id AND weekboard._is_out(out_at, back_at, ends_at);

COMMENT ON VIEW weekboard._opted_out IS 'Private to Weekboard.';
