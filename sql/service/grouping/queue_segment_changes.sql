-- Notes each user whose attributes have changed, for the boards on which that may give them another segment.
-- :changed_names has, for each user, the names whose values differ.
WITH used AS MATERIALIZED (
    SELECT id AS board_id, settings ->> 'segment_by' AS name FROM weekboard._boards
    UNION DISTINCT
    SELECT b.id, segment_by FROM weekboard.period_divisions d
    JOIN weekboard.board_periods p ON p.id = d.period_id
    JOIN weekboard._boards b ON b.id = p.board_id
    WHERE follows_attributes
)

INSERT INTO weekboard.segment_changes (board_id, user_id)
SELECT DISTINCT board_id, user_id FROM unnest(:user_ids, :changed_names) AS changed (user_id, names)
JOIN used ON names ? name
ORDER BY board_id, user_id
