-- The league that a guest brings to a merge. That of their final periods is handed on only in their first.
SELECT coalesce(CASE WHEN open.league IS NOT NULL THEN greatest(open.league, placed)
                     WHEN :was_merged THEN placed
                     ELSE least(due.league, :top_level) END, 0)
FROM weekboard._due_leagues(:board_id, '~', :idleness, ARRAY[:guest_id]) due
LEFT JOIN weekboard._last_seat(:board_id, '~', :guest_id) open ON open.label > :final_through
