-- Periods with all of their rules. The caller adds which.
SELECT id, board_id, label, starts_at, ends_at, total_groups, split_size, policy, filter, first_version, day_starts,
       carry_over::double precision, revision, generation, feeds_next, backlog_queued, closed_version, results_version,
       (SELECT to_jsonb(d) FROM weekboard.period_divisions d WHERE d.period_id = id) AS division,
       (SELECT jsonb_strip_nulls(jsonb_build_object('direction', settings -> 'order', 'ties', ties))
        FROM weekboard.boards b WHERE b.id = board_id) AS ordering
FROM weekboard.board_periods LEFT JOIN weekboard.period_results ON period_id = id
