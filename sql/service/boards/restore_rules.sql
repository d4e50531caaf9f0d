-- Gives a period the rules that were recorded for it, after clear_rules.sql.
WITH
recorded AS MATERIALIZED (
    SELECT x.* FROM weekboard.recorded_rules, jsonb_to_record(rules) AS x (
        previous_label text, next_label text, starts_at timestamp, ends_at timestamp, total_groups integer,
        policy jsonb, filter jsonb, carry_over numeric, first_version integer, ties text, day_starts jsonb,
        division jsonb, ranges jsonb, results jsonb)
    WHERE period_id = :period_id
),
divided AS (
    INSERT INTO weekboard.period_divisions
        (period_id, group_size, groups_per_wave, leagues, is_provisional, segment_by, follows_attributes, idleness)
    SELECT :period_id, group_size, groups_per_wave, leagues, is_provisional, segment_by, follows_attributes, idleness
    FROM recorded, jsonb_populate_record(NULL::weekboard.period_divisions, division) WHERE division IS NOT NULL
),
-- A league whose range is lost gets its count of seats back as the seats are mended.
ranged AS (
    INSERT INTO weekboard.group_ranges (period_id, first_group, total_groups, league, seats)
    SELECT :period_id, g.first_group, g.total_groups, league, 0
    FROM recorded, jsonb_populate_recordset(NULL::weekboard.group_ranges, ranges) g
    ON CONFLICT (period_id, first_group) DO UPDATE
    SET total_groups = excluded.total_groups, league = excluded.league, segment = NULL
),
closed AS (
    INSERT INTO weekboard.period_results (period_id, closed_at, closed_version, results_version, reopened_version)
    SELECT :period_id, (results ->> 'closed_at')::timestamp AT TIME ZONE 'UTC', closed_version, results_version,
           reopened_version
    FROM recorded, jsonb_populate_record(NULL::weekboard.period_results, results) WHERE results IS NOT NULL
)

UPDATE weekboard.board_periods
SET previous_label = r.previous_label, next_label = r.next_label,
    starts_at = r.starts_at AT TIME ZONE 'UTC', ends_at = r.ends_at AT TIME ZONE 'UTC', total_groups = r.total_groups,
    policy = r.policy, filter = r.filter, carry_over = r.carry_over, first_version = r.first_version,
    ties = r.ties, day_starts = r.day_starts
FROM recorded r WHERE id = :period_id
