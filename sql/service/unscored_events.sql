-- The first event that a board should count in each gap between its periods, within some bounds.
-- An event opens its period, so there should be none.
WITH gaps AS (
    SELECT unnest(tstzmultirange(tstzrange(:starts_at, :ends_at))
                  - coalesce(range_agg(tstzrange(starts_at, ends_at)), '{}')) AS gap
    FROM weekboard.board_periods WHERE board_id = :board_id
)
SELECT occurred_at, user_id
FROM gaps, LATERAL (
    SELECT occurred_at, user_id FROM weekboard.events
    WHERE occurred_at >= coalesce(lower(gap), '-infinity') AND occurred_at < coalesce(upper(gap), 'infinity')
      AND {{of_board}} AND rules_version >= :first_version
      AND voided_version IS NULL AND (late_on IS NULL OR :board_id <> ALL (late_on))
    ORDER BY occurred_at LIMIT 1
) first_event
