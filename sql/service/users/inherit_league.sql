-- Before a merge: sets the user's next league, if the place that is left behind was in a higher one than the place
-- that they will go on from. A guest's final places count only in their first merge.
WITH
standing AS MATERIALIZED (
    SELECT n.user_id, open.label,
           coalesce(open.league, CASE WHEN n.user_id = :user_id OR :is_first THEN n.league END, 0) AS league
    FROM weekboard._next_leagues(:board_id, '~', ARRAY[:user_id, :guest_id]) n
    LEFT JOIN LATERAL (
        SELECT label, league FROM weekboard.scores
        WHERE user_id = n.user_id COLLATE "C" AND league IS NOT NULL AND label > :final_through
          AND (SELECT board_id FROM weekboard.board_periods WHERE id = period_id) = :board_id
        ORDER BY label DESC LIMIT 1
    ) open ON true
),
placed AS (DELETE FROM weekboard.placements WHERE user_id = :guest_id AND board_id = :board_id RETURNING league)

INSERT INTO weekboard.placements AS old (user_id, board_id, league)
SELECT :user_id, :board_id, max(league) FROM (SELECT league FROM standing UNION ALL SELECT league FROM placed) leagues
HAVING max(league) > (SELECT league FROM standing ORDER BY label DESC NULLS LAST, user_id = :guest_id LIMIT 1)
ON CONFLICT (user_id, board_id) DO UPDATE SET league = greatest(old.league, excluded.league)
