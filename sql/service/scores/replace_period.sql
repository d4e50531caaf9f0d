-- Gives a period the id of its draft. Foreign keys bring its other rows along; the carry queue has none.
-- The old id stays behind as a period of a deleted board, so that its scores are swept up.
WITH
deleted_board AS (
    INSERT INTO weekboard.boards (id, name, settings, first_version) OVERRIDING SYSTEM VALUE VALUES (0, NULL, '{}', 0)
    ON CONFLICT DO NOTHING
),
carries AS (UPDATE weekboard.carry_queue SET period_id = :target_id WHERE period_id = :period_id),
replaced AS (UPDATE weekboard.board_periods SET id = :target_id WHERE id = :period_id RETURNING *)

INSERT INTO weekboard.board_periods
    (id, board_id, label, total_groups, policy, filter, carry_over, first_version, revision, backlog_queued)
SELECT :period_id, 0, :period_id::text, total_groups, policy, filter, 0, first_version, revision + 1, true FROM replaced
