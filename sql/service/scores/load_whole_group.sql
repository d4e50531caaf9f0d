-- All rows of one group, which may be too many for arrays.
SELECT members.*
FROM (
    SELECT * FROM (SELECT :period_id AS period_id, :revision AS revision, :group_id AS group_id) keys,
                  LATERAL ({{period_of_group}}) period
    -- Has the period looked up once, so that one branch of group_rows.sql is skipped whole.
    LIMIT ALL OFFSET 0
) wanted, LATERAL ({{group_rows}}) members
