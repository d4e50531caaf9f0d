-- All that a period's results follow from, apart from its events and scores. Times are in UTC for every session.
CREATE OR REPLACE VIEW weekboard._period_rules AS
SELECT p.id AS period_id, jsonb_build_object(
    'previous_label', previous_label, 'next_label', next_label,
    'starts_at', starts_at AT TIME ZONE 'UTC', 'ends_at', ends_at AT TIME ZONE 'UTC',
    'total_groups', total_groups, 'policy', policy, 'filter', filter, 'carry_over', carry_over,
    'first_version', first_version, 'ties', ties, 'day_starts', day_starts,
    'division', to_jsonb(d) - 'period_id',
    -- Waves and segments open as users come, and are checked against the division instead.
    'ranges', (SELECT jsonb_agg(to_jsonb(g) - 'period_id' - 'seats' ORDER BY first_group) FROM weekboard.group_ranges g
               WHERE g.period_id = p.id AND d.groups_per_wave IS NULL AND d.segment_by IS NULL),
    'results', (SELECT to_jsonb(r) - 'period_id' || jsonb_build_object('closed_at', closed_at AT TIME ZONE 'UTC')
                FROM weekboard.period_results r WHERE r.period_id = p.id)
) AS rules
FROM weekboard.board_periods p LEFT JOIN weekboard.period_divisions d ON d.period_id = p.id;

COMMENT ON VIEW weekboard._period_rules IS 'Private to Weekboard.';

-- The periods of an earlier release are taken as they are.
INSERT INTO weekboard.recorded_rules (period_id, rules) SELECT * FROM weekboard._period_rules ON CONFLICT DO NOTHING;
