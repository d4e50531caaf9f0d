-- As merge_any.sql, where `excluded` has one kind and day. The inner OFFSET 0 has each part of the tallies looked up
-- once, and the outer one has the new tally built once, however often the policy reads it.
SELECT policy_number,
       old.tally || jsonb_build_object(:kind, CASE WHEN had IS NULL THEN more ELSE {{merged_measures}} END) AS tally
FROM (
    SELECT {{old_policy}} AS policy_number, {{old_tally}} -> :kind AS had, excluded.tally -> :kind AS more,
           {{old_day}}::text AS day
    LIMIT ALL OFFSET 0
) kinds
OFFSET 0
