-- Adds some measures to a period's base tallies: those of a slice of events, or a guest's.
WITH added AS MATERIALIZED ({{added}})

INSERT INTO weekboard.base_tallies AS old (board_id, label, user_id, kind, measures)
SELECT :board_id, :label, user_id, kind, measures FROM added ORDER BY user_id
ON CONFLICT (board_id, label, user_id, kind) DO UPDATE
SET measures = (SELECT {{merged_measures}} FROM (SELECT old.measures AS had, excluded.measures AS more) parts)
