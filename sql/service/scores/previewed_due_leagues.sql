-- _due_leagues, as it would be after the periods that have been previewed so far.
SELECT *, CASE WHEN is_by_hand AND placed IS NOT NULL THEN placed ELSE greatest(earned, placed) END AS league
FROM (
    SELECT d.user_id, turn, source_id, is_by_hand, CASE WHEN has_used_placement IS NOT TRUE THEN placed END AS placed,
           coalesce(later.earned, d.earned) AS earned, coalesce(later.step, d.step) AS step,
           coalesce(later.earned < p.outcome, has_idled) AS has_idled
    FROM weekboard._due_leagues(:board_id, :label, :idleness, user_ids) d
    LEFT JOIN pg_temp.previewed_leagues p ON p.user_id = d.user_id COLLATE "C"
    LEFT JOIN LATERAL (
        SELECT p.step, weekboard._after_idleness(p.outcome, greatest(p.ends_at, back_at), :idleness) AS earned
        WHERE p.label >= coalesce((SELECT label FROM weekboard.board_periods WHERE id = source_id), '')
    ) later ON true
) previewed
