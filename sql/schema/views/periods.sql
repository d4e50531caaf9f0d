CREATE OR REPLACE VIEW weekboard.periods AS
SELECT b.name AS board, p.label AS period, p.previous_label AS previous_period,
       p.starts_at, p.ends_at,
       CASE WHEN d.period_id IS NULL THEN p.total_groups
            ELSE (SELECT coalesce(sum(total_groups), 0)::integer FROM weekboard.group_ranges WHERE period_id = p.id)
       END AS total_groups,
       p.policy, p.carry_over::double precision AS carry_over,
       deadlines.closes_at, r.closed_at, r.results_version, deadlines.late_at, d.segment_by, p.ties,
       -- As Board::with_seals in src/store/boards/mod.rs.
       (p.label <= b.sealed_through
        OR r.period_id IS NOT NULL AND coalesce(p.starts_at, '-infinity') < b.pruned_before
        OR b.settings ->> 'close_after' IS NULL AND p.ends_at <= b.pruned_before) IS TRUE AS sealed
FROM weekboard._boards b
JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label >= b.kept_from
LEFT JOIN weekboard.period_divisions d ON d.period_id = p.id
LEFT JOIN weekboard.period_results r ON r.period_id = p.id
-- As Schedule in src/rules/closing.rs. A run of settings ends where close_after is unset.
LEFT JOIN LATERAL (
    SELECT closes_at, late_at
    FROM (
        SELECT number, until, closes_at, min(late_at) FILTER (WHERE late_at <= until) OVER (PARTITION BY run) AS late_at
        FROM (
            SELECT number, given.close_after, lead(set_at, 1, 'infinity') OVER by_time AS until,
                   count(*) FILTER (WHERE close_after IS NULL) OVER by_time AS run,
                   greatest(p.ends_at + make_interval(secs => close_after), set_at) AS closes_at,
                   greatest(p.ends_at + make_interval(secs => coalesce(late_after, close_after)), set_at) AS late_at
            FROM jsonb_array_elements(b.close_schedule) WITH ORDINALITY AS s (setting, number),
                 jsonb_to_record(s.setting) AS given (set_at timestamptz, close_after integer, late_after integer)
            WINDOW by_time AS (ORDER BY number)
        ) settings
        WHERE close_after IS NOT NULL AND p.ends_at IS NOT NULL
    ) terms
    WHERE closes_at <= until ORDER BY number LIMIT 1
) deadlines ON true;

COMMENT ON VIEW weekboard.periods IS 'The periods that have opened, with the rules that each is scored by.';
COMMENT ON COLUMN weekboard.periods.previous_period IS 'The label of the period just before, opened or not.';
COMMENT ON COLUMN weekboard.periods.ends_at IS 'Exclusive. Both bounds are null on an all-time board.';
COMMENT ON COLUMN weekboard.periods.closed_at IS 'When it last became final; null until it is.';
COMMENT ON COLUMN weekboard.periods.results_version IS '1 once it is final, and one more after each reopening.';
COMMENT ON COLUMN weekboard.periods.late_at IS 'Events that arrive from then on do not count in it.';
COMMENT ON COLUMN weekboard.periods.segment_by IS 'The attribute that divides its users; null without segments.';
COMMENT ON COLUMN weekboard.periods.sealed IS 'Whether it has lost events to keep_days, and can no longer be rebuilt.';
