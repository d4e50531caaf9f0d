-- _due_leagues, as it would be after the periods that have been previewed so far.
SELECT *, CASE WHEN is_by_hand AND placed IS NOT NULL THEN placed ELSE greatest(earned, placed) END AS league
FROM (
    SELECT d.user_id, turn, source_id, is_by_hand, CASE WHEN has_used_placement IS NOT TRUE THEN placed END AS placed,
           CASE WHEN p.label >= coalesce((SELECT label FROM weekboard.board_periods WHERE id = source_id), '')
                THEN p.earned ELSE d.earned END AS earned
    FROM weekboard._due_leagues(:board_id, :label, user_ids) d
    LEFT JOIN pg_temp.previewed_leagues p ON p.user_id = d.user_id COLLATE "C"
) previewed
