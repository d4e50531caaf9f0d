-- Gives a period the id of its draft. A new revision turns the old id's readers away, and its scores are swept up
-- like those of any deleted board.
WITH
deleted_board AS (
    INSERT INTO weekboard.boards (id, name, settings, hears_from) OVERRIDING SYSTEM VALUE VALUES (0, NULL, '{}', 0)
    ON CONFLICT DO NOTHING
),
retired AS (
    UPDATE weekboard.board_periods SET board_id = 0, label = id::text, revision = revision + 1, backlog_queued = true
    WHERE id = :period_id RETURNING id
),
divisions AS (UPDATE weekboard.period_divisions SET period_id = :target_id WHERE period_id = :period_id),
ranges AS (UPDATE weekboard.group_ranges SET period_id = :target_id WHERE period_id = :period_id),
filters AS (UPDATE weekboard.period_filters SET period_id = :target_id WHERE period_id = :period_id),
carries AS (UPDATE weekboard.carry_queue SET period_id = :target_id WHERE period_id = :period_id)

INSERT INTO weekboard.board_periods
    (id, board_id, label, previous_label, next_label, starts_at, ends_at, total_groups, split_size, policy,
     carry_over, hears_from, revision, feeds_next, backlog_queued, predates_carry)
OVERRIDING SYSTEM VALUE
SELECT :target_id, board_id, label, previous_label, next_label, starts_at, ends_at, total_groups, split_size, policy,
       carry_over, hears_from, revision, feeds_next, backlog_queued, predates_carry
FROM weekboard.board_periods JOIN retired USING (id)
