-- All rows of one group, which may be too many for arrays.
SELECT members.*
FROM (
    SELECT :period_id AS period_id, :revision AS revision, :group_id AS group_id,
           EXISTS (SELECT FROM weekboard.period_divisions WHERE period_id = :period_id) AS is_divided
    OFFSET 0 -- noqa: PRS
) wanted, LATERAL ({{group_rows}}) members
