-- All rows of one group, which may be too many for arrays.
SELECT members.*
FROM (
    SELECT :period_id AS period_id, :revision AS revision, :group_id AS group_id,
           EXISTS (SELECT FROM weekboard.period_divisions WHERE period_id = :period_id) AS is_divided
    -- Has is_divided looked up once, so that one branch of group_rows.sql is skipped whole.
    LIMIT ALL OFFSET 0
) wanted, LATERAL ({{group_rows}}) members
