-- Turns heard(period_id, user_id, kind, event_id, amount, occurred_at, in_full) into one tally
-- per period and user. Live scoring, rebuild and verify all splice this in.
SELECT period_id, user_id, jsonb_object_agg(kind, measures) AS tally
FROM (
    SELECT period_id, user_id, kind,
           CASE WHEN NOT in_full THEN jsonb_build_array(count(*), sum(amount))
           ELSE jsonb_build_array(
               count(*), sum(amount), max(amount),
               coalesce(sum(round(1 + ln(amount::numeric(35, 20)), 9)) FILTER (WHERE in_full AND amount >= 1), 0),
               -- The latest event as text that sorts by time, then id, and ends in its amount.
               -- A tab sorts before any character of an id.
               max((to_char(occurred_at AT TIME ZONE 'UTC', 'YYYYMMDDHH24MISSUS') || event_id || chr(9) || amount)
                   COLLATE "C") FILTER (WHERE in_full))
           END AS measures
    FROM heard
    GROUP BY period_id, user_id, kind, in_full
) per_kind
GROUP BY period_id, user_id
