-- What the scores of period $1 should be: the CTEs that rebuild, its preview and verify share.
-- $2 and $3 bound it, $4 is the kinds heard, $5 the rules_version heard from, $6 whether tallies
-- are full, $7 the carry-over, $8 the previous period and $9 whether that one was dropped.
heard AS ( -- noqa: PRS
    SELECT $1::integer AS period_id, user_id, kind, event_id, amount, occurred_at, $6::boolean AS in_full
    FROM weekboard.events
    WHERE occurred_at >= coalesce($2::timestamptz, '-infinity') AND occurred_at < coalesce($3::timestamptz, 'infinity')
      AND ($4::text[] IS NULL OR kind = ANY ($4)) AND rules_version >= $5::integer
),
-- The period's rows as they are.
actual AS NOT MATERIALIZED (
    SELECT * FROM weekboard.scores WHERE period_id = $1 AND group_id IS NOT NULL
),
-- A carry whose source was dropped cannot be computed again, so it is kept.
carried AS (
    SELECT user_id, trunc($7::text::numeric * (own_points + carried_points), 6) AS carried_points
    FROM weekboard.scores
    WHERE period_id = $8::integer AND group_id IS NOT NULL AND NOT $9::boolean AND $7::text::numeric > 0
    UNION ALL
    SELECT user_id, carried_points FROM actual WHERE $9 AND $7::text::numeric > 0
),
-- A user has a row for having an event or a carry.
expected AS (
    SELECT user_id, tally, {{points}} AS own_points, carried_points
    FROM (
        SELECT user_id, coalesce(tally, '{}') AS tally, coalesce(carried_points, 0) AS carried_points
        FROM ({{tally}}) own
        FULL JOIN (SELECT * FROM carried WHERE carried_points <> 0) carry USING (user_id)
    ) users
)
