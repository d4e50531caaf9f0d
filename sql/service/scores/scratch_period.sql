-- A period that nobody else can see or wait for, in which a preview gives out seats. It has the last range of
-- each league in each segment.
WITH
board AS (INSERT INTO weekboard.boards (name, settings, first_version) VALUES (NULL, '{}', 0) RETURNING id),
scratch AS (
    INSERT INTO weekboard.board_periods (board_id, label, total_groups, policy, filter, carry_over, first_version)
    SELECT id, '', 1, '{}', '{}', 0, 0 FROM board RETURNING id
),
ranges AS (
    INSERT INTO weekboard.group_ranges (period_id, first_group, total_groups, league, segment, seats)
    SELECT DISTINCT ON (segment, league) id, first_group, total_groups, league, segment, seats
    FROM scratch, weekboard.group_ranges WHERE period_id = :period_id ORDER BY segment, league, first_group DESC
)

SELECT id FROM scratch
