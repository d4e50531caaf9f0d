-- The public views, with final results, waves and leagues. They gain columns only at the end.

CREATE OR REPLACE VIEW weekboard.standings AS
SELECT b.name AS board, r.label AS period, r.group_id, r.rank, r.user_id, r.points,
       r.own_points::double precision AS own_points, r.carried_points::double precision AS carried_points,
       r.league_name AS league, (ARRAY['demoted', 'stays', 'promoted'])[r.step + 2] AS outcome
FROM weekboard.boards b
JOIN weekboard._ranks r ON r.board_id = b.id AND r.label >= b.kept_from
WHERE b.name IS NOT NULL AND NOT r.is_gap;

COMMENT ON COLUMN weekboard.standings.rank IS 'By the board''s order and ties. Shared ranks run 1, 2, 2, 4.';
COMMENT ON COLUMN weekboard.standings.league IS 'The league''s name; null in a period without leagues.';
COMMENT ON COLUMN weekboard.standings.outcome IS 'promoted, demoted or stays, as things stand.';

CREATE OR REPLACE VIEW weekboard.group_stats AS
SELECT b.name AS board, p.label AS period, groups.*
FROM weekboard.boards b
JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label >= b.kept_from
CROSS JOIN LATERAL (
    SELECT group_id, count(*) AS players,
           coalesce(sum(shown), 0)::double precision AS total_points,
           min(sort_points) FILTER (WHERE NOT is_gap) * min(sign) + 0 AS top_points,
           ((percentile_disc(0.5) WITHIN GROUP (ORDER BY shown)
             + percentile_disc(0.5) WITHIN GROUP (ORDER BY shown DESC)) * 0.5)::double precision AS median_points
    FROM (SELECT *, CASE WHEN NOT is_gap THEN own_points + carried_points END AS shown FROM weekboard._places) places
    WHERE period_id = p.id
    GROUP BY group_id
) groups
WHERE b.name IS NOT NULL;

CREATE OR REPLACE VIEW weekboard.periods AS
SELECT b.name AS board, p.label AS period, p.previous_label AS previous_period,
       p.starts_at, p.ends_at,
       CASE WHEN d.period_id IS NULL THEN p.total_groups
            ELSE (SELECT coalesce(sum(total_groups), 0)::integer FROM weekboard.group_ranges WHERE period_id = p.id)
       END AS total_groups,
       p.policy, p.carry_over::double precision AS carry_over,
       -- As Schedule::closes_at in src/rules/closing.rs.
       (SELECT closes_at
        FROM (SELECT number, given.close_after, lead(set_at) OVER (ORDER BY number) AS until,
                     greatest(p.ends_at + make_interval(secs => close_after), set_at) AS closes_at
              FROM jsonb_array_elements(b.close_schedule) WITH ORDINALITY AS s (setting, number),
                   jsonb_to_record(s.setting) AS given (set_at timestamptz, close_after integer)) settings
        WHERE close_after IS NOT NULL AND p.ends_at IS NOT NULL AND closes_at <= coalesce(until, 'infinity')
        ORDER BY number LIMIT 1) AS closes_at,
       r.closed_at, r.results_version
FROM weekboard._boards b
JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label >= b.kept_from
LEFT JOIN weekboard.period_divisions d ON d.period_id = p.id
LEFT JOIN weekboard.period_results r ON r.period_id = p.id;

COMMENT ON COLUMN weekboard.periods.closed_at IS 'When it last became final; null until it is.';
COMMENT ON COLUMN weekboard.periods.results_version IS '1 once it is final, and one more after each reopening.';

CREATE OR REPLACE VIEW weekboard.tallies AS
SELECT b.name AS board, p.label AS period, s.group_id, s.user_id, t.key COLLATE "C" AS kind,
       (t.value -> 0)::bigint AS events, (t.value -> 1)::numeric AS total
FROM weekboard.boards b
JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label >= b.kept_from
JOIN weekboard._places s ON s.period_id = p.id
CROSS JOIN jsonb_each(s.tally) t
WHERE b.name IS NOT NULL AND NOT s.is_gap;

CREATE OR REPLACE FUNCTION weekboard.ranking_of(board text, period text, user_id text)
RETURNS SETOF weekboard.standings LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT s.* FROM weekboard.standings s
    WHERE s.board = $1 COLLATE "C" AND s.period = $2 COLLATE "C"
      AND s.group_id = (SELECT weekboard._group_in($1, $2, $3))
    ORDER BY s.rank, s.user_id
$$;
