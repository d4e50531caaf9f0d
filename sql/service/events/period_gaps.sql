-- The stretches of time, within some bounds, in which a board has no period.
SELECT lower(gap) AS starts_at, upper(gap) AS ends_at
FROM (
    SELECT unnest(tstzmultirange(tstzrange(:starts_at, :ends_at))
                  - coalesce(range_agg(tstzrange(starts_at, ends_at)), '{}')) AS gap
    FROM weekboard.board_periods WHERE board_id = :board_id
) gaps
