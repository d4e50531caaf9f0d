-- Each state has only the users who are new to its group. Without any, the list is left as it is, and so is its index.
INSERT INTO weekboard.compared_groups AS old
    (board_id, label, generation, group_id, compared_at, user_ids, ranks, steps)
SELECT :board_id, :label, :generation, given.group_id, :now, user_ids, ranks, steps
FROM json_to_recordset(:states::json) AS given (group_id integer, user_ids text[], ranks smallint[], steps smallint[])
ON CONFLICT (board_id, label, generation, group_id) DO UPDATE
SET compared_at = excluded.compared_at, ranks = excluded.ranks, steps = excluded.steps,
    user_ids = CASE WHEN excluded.user_ids = '{}' THEN old.user_ids ELSE old.user_ids || excluded.user_ids END
