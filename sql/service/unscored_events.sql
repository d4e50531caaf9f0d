-- The first event in each gap between the periods of board $1, from time $2 on, that the board
-- hears by kind ($3) and by rules_version ($4). An event opens its period, so there should be none.
WITH gaps AS (
    SELECT unnest(tstzmultirange(tstzrange($2::timestamptz, NULL))
                  - coalesce(range_agg(tstzrange(starts_at, ends_at)), '{}')) AS gap
    FROM weekboard.board_periods WHERE board_id = $1
)
SELECT occurred_at, user_id
FROM gaps, LATERAL (
    SELECT occurred_at, user_id FROM weekboard.events
    WHERE occurred_at >= coalesce(lower(gap), '-infinity') AND occurred_at < coalesce(upper(gap), 'infinity')
      AND ($3::text[] IS NULL OR kind = ANY ($3)) AND rules_version >= $4
    ORDER BY occurred_at LIMIT 1
) first_event
