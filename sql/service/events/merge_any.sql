-- The tally of the row `old`, with that of `excluded` added.
SELECT policy_number, tally
FROM (
    -- OFFSET 0 has a large tally unpacked once here, and not again for each kind.
    SELECT {{old_policy}} AS policy_number, jsonb_path_query_first({{old_tally}}, '$') AS unpacked
    LIMIT ALL OFFSET 0
) before, LATERAL (
    SELECT unpacked || jsonb_object_agg(key, CASE WHEN had IS NULL THEN more ELSE {{merged_measures}} END) AS tally
    FROM (SELECT key, value AS more, unpacked -> key AS had FROM jsonb_each(excluded.tally)) kinds
) merged
