-- The boards for which an event came too late.
ALTER TABLE weekboard.events ADD COLUMN late_on integer[],
    -- A void applies to the periods that close under a later rules_version.
    ADD COLUMN voided_version integer,
    ADD COLUMN voided_at timestamptz;

-- Hidden when its period closed, and so out of that ranking for good.
ALTER TABLE weekboard.scores ADD COLUMN excluded boolean NOT NULL DEFAULT false;

-- Only for boards that have ever had close_after.
CREATE TABLE weekboard.board_closings (
    board_id integer PRIMARY KEY REFERENCES weekboard.boards,
    -- Each value that it has had, oldest first: [{"set_at", "close_after"}].
    schedule jsonb NOT NULL,
    -- Periods close in order. Those up to this label are final, whether or not they have opened.
    final_through text COLLATE "C" NOT NULL DEFAULT ''
);

-- One for each final period that has opened.
CREATE TABLE weekboard.period_results (
    period_id integer PRIMARY KEY REFERENCES weekboard.board_periods ON DELETE CASCADE,
    closed_at timestamptz NOT NULL,
    -- Events and voids from this rules_version on came after the close.
    closed_version integer NOT NULL,
    results_version integer NOT NULL
);

-- What an erased user leaves in a final period, so that nobody's rank moves.
CREATE TABLE weekboard.vacated_places (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    period_id integer NOT NULL REFERENCES weekboard.board_periods ON DELETE CASCADE,
    group_id integer NOT NULL,
    points double precision NOT NULL
);
CREATE INDEX vacated_places_by_group ON weekboard.vacated_places (period_id, group_id);

-- The outbox.
CREATE TABLE weekboard.webhook_messages (
    id text COLLATE "C" PRIMARY KEY,
    -- As text, so that it is signed and sent byte for byte the same each time.
    payload json NOT NULL,
    created_at timestamptz NOT NULL,
    attempts integer NOT NULL DEFAULT 0,
    retry_until timestamptz,
    last_attempt_at timestamptz,
    -- Null once it has been delivered or given up.
    next_attempt_at timestamptz,
    last_status integer,
    last_error text
);
CREATE INDEX pending_webhook_messages ON weekboard.webhook_messages (next_attempt_at) WHERE next_attempt_at IS NOT NULL;

CREATE OR REPLACE VIEW weekboard._boards AS
SELECT id, name, settings, hears_from AS first_version, kept_from,
       coalesce(schedule, '[]') AS close_schedule, coalesce(final_through, '') AS final_through
FROM weekboard.boards LEFT JOIN weekboard.board_closings ON board_id = id
WHERE name IS NOT NULL;

-- Every place in a ranking. In a final period, those of users who were hidden or erased later are gaps.
CREATE VIEW weekboard._places AS
SELECT b.name AS board, p.label AS period, s.group_id, s.user_id, s.points, s.own_points, s.carried_points,
       u.user_id IS NOT NULL AS is_gap
FROM weekboard.boards b
JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label >= b.kept_from
JOIN weekboard.scores s ON s.period_id = p.id AND s.group_id IS NOT NULL
LEFT JOIN weekboard.users u ON u.user_id = s.user_id AND u.hidden
WHERE b.name IS NOT NULL AND NOT s.excluded
  AND (u.user_id IS NULL OR EXISTS (SELECT FROM weekboard.period_results r WHERE r.period_id = p.id))
UNION ALL
SELECT b.name, p.label, v.group_id, NULL::text COLLATE "C", v.points, NULL::numeric, NULL::numeric, true
FROM weekboard.boards b
JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label >= b.kept_from
JOIN weekboard.vacated_places v ON v.period_id = p.id
WHERE b.name IS NOT NULL;

COMMENT ON VIEW weekboard._places IS 'Private to Weekboard.';

CREATE OR REPLACE VIEW weekboard.standings AS
SELECT board, period, group_id, rank, user_id, points,
       own_points::double precision AS own_points, carried_points::double precision AS carried_points
FROM (
    SELECT *, rank() OVER (PARTITION BY board, period, group_id ORDER BY points DESC) AS rank FROM weekboard._places
) ranked
WHERE NOT is_gap;

CREATE OR REPLACE VIEW weekboard.group_stats AS
SELECT board, period, group_id, count(*) AS players,
       coalesce(sum(shown), 0)::double precision AS total_points,
       max(points) FILTER (WHERE NOT is_gap) AS top_points,
       ((percentile_disc(0.5) WITHIN GROUP (ORDER BY shown) + percentile_disc(0.5) WITHIN GROUP (ORDER BY shown DESC))
        * 0.5)::double precision AS median_points
FROM (SELECT *, CASE WHEN NOT is_gap THEN own_points + carried_points END AS shown FROM weekboard._places) places
GROUP BY board, period, group_id;

CREATE OR REPLACE VIEW weekboard.periods AS
SELECT b.name AS board, p.label AS period, p.previous_label AS previous_period,
       p.starts_at, p.ends_at, p.total_groups, p.policy, p.carry_over::double precision AS carry_over,
       -- As Schedule::closes_at in src/rules/closing.rs.
       (SELECT closes_at
        FROM (SELECT number, close_after, lead(set_at) OVER (ORDER BY number) AS until,
                     greatest(p.ends_at + make_interval(secs => close_after), set_at) AS closes_at
              FROM ROWS FROM (jsonb_to_recordset(b.close_schedule) AS (set_at timestamptz, close_after integer))
                   WITH ORDINALITY AS s (set_at, close_after, number)) settings
        WHERE close_after IS NOT NULL AND p.ends_at IS NOT NULL AND closes_at <= coalesce(until, 'infinity')
        ORDER BY number LIMIT 1) AS closes_at,
       r.closed_at, r.results_version
FROM weekboard._boards b
JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label >= b.kept_from
LEFT JOIN weekboard.period_results r ON r.period_id = p.id;

COMMENT ON COLUMN weekboard.periods.closed_at IS 'When it last became final; null until it is.';
COMMENT ON COLUMN weekboard.periods.results_version IS '1 once it is final, and one more after each reopening.';

CREATE OR REPLACE VIEW weekboard.tallies AS
SELECT b.name AS board, p.label AS period, s.group_id, s.user_id, t.key COLLATE "C" AS kind,
       (t.value -> 0)::bigint AS events, (t.value -> 1)::numeric AS total
FROM weekboard.boards b
JOIN weekboard.board_periods p ON p.board_id = b.id AND p.label >= b.kept_from
JOIN weekboard.scores s ON s.period_id = p.id AND s.group_id IS NOT NULL
CROSS JOIN jsonb_each(s.tally) t
WHERE b.name IS NOT NULL AND NOT s.excluded
  AND NOT EXISTS (SELECT FROM weekboard.users u WHERE u.user_id = s.user_id AND u.hidden);

CREATE OR REPLACE VIEW weekboard.activity AS
SELECT user_id, event_id, kind, amount, occurred_at, received_at, metadata, voided_at FROM weekboard.events;

CREATE VIEW weekboard.webhook_deliveries AS
SELECT id AS webhook_id, payload #>> '{data,board}' AS board, payload #>> '{data,period,label}' AS period,
       (payload #>> '{data,results_version}')::integer AS results_version,
       CASE WHEN next_attempt_at IS NOT NULL THEN 'pending' WHEN last_error IS NULL THEN 'delivered' ELSE 'failed' END
       AS state,
       attempts, created_at, last_attempt_at, next_attempt_at, last_status, last_error
FROM weekboard.webhook_messages;

COMMENT ON VIEW weekboard.webhook_deliveries IS 'Each webhook message, with how its delivery has gone.';
