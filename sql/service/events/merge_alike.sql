-- As merge_any.sql, where `excluded` has only the one kind.
SELECT policy_number,
       old.tally || jsonb_build_object(:kind, CASE WHEN had IS NULL THEN more ELSE {{merged_measures}} END) AS tally
FROM (
    SELECT {{old_policy}} AS policy_number, {{old_tally}} -> :kind AS had, excluded.tally -> :kind AS more
    OFFSET 0 -- noqa: PRS
) kinds
OFFSET 0
