-- The first step also deletes the board's earlier cut-offs. The few players who skip a period can do without.
WITH outdated AS (
    DELETE FROM weekboard.cut_offs
    WHERE :first_group = 0 AND period_id IN (SELECT id FROM weekboard.board_periods WHERE board_id = :board_id)
)

INSERT INTO weekboard.cut_offs (period_id, revision, group_id, sign, last_promoted, first_demoted)
SELECT :period_id, :revision, group_id, found.*
FROM generate_series(:first_group, :last_group) AS wanted (group_id), LATERAL (
    SELECT min(sign), max(own) FILTER (WHERE step > 0), min(own) FILTER (WHERE step < 0)
    FROM (
        SELECT sign, step, ARRAY[points * sign, coalesce(reached_at, 0)] AS own FROM weekboard._ranks
        WHERE period_id = :period_id AND group_id = wanted.group_id
    ) ranked
) found
