-- The rows of a period that do not fit their range or their user's attributes, those of :user_ids, and those that are
-- :missing, each with the league that it has earned. One who has opted out needs no seat.
WITH
-- A seat is bound to its user's present segment until the period has ended, unless its move is waiting.
seats AS (
    SELECT *, (SELECT follows_attributes FROM weekboard.period_divisions WHERE period_id = :period_id)
              AND waiting.user_id IS NULL AS is_bound
    FROM (SELECT * FROM weekboard.scores WHERE period_id = :period_id AND {{whole_period}}) own
    FULL JOIN (SELECT DISTINCT user_id FROM weekboard.segment_changes WHERE board_id = :board_id) waiting
        USING (user_id)
    WHERE coalesce(own.label, '') <> ''
),
found AS (
    SELECT user_id, s.first_group, s.total_groups, s.league, placed_version, inherited_league, s.segment, is_bound
    FROM seats s
    -- A full join is never a nested loop, however wrong the row estimates are.
    FULL JOIN (SELECT * FROM weekboard.group_ranges WHERE period_id = :period_id) g ON g.first_group = s.first_group
    -- `IS NOT NULL` would let the planner make a left join of it again.
    WHERE coalesce(user_id, '') <> '' AND (
        user_id = ANY (:user_ids) OR g.total_groups IS DISTINCT FROM s.total_groups
        OR s.league IS DISTINCT FROM CASE WHEN :top_level IS NOT NULL THEN g.league END
        OR :top_level IS NOT NULL AND NOT :is_unmended AND board_id IS DISTINCT FROM :board_id
        OR s.segment IS DISTINCT FROM g.segment
        OR is_bound AND s.segment IS DISTINCT FROM (SELECT * FROM weekboard._segment_of(:segment_by, user_id)))
    UNION ALL
    SELECT unnest(:missing), NULL, 1, NULL, NULL, NULL, NULL, false
),
odd AS MATERIALIZED (
    SELECT found.*, present.segment AS present_segment
    FROM found, weekboard._segment_of(:segment_by, user_id) present
    WHERE first_group IS NOT NULL
       OR (SELECT true FROM weekboard._opted_out o WHERE period_id = :period_id AND o.user_id = found.user_id) IS NULL
)

SELECT odd.user_id, first_group, total_groups, odd.league::integer AS level, placed_version IS NOT NULL AS is_earned,
       least(greatest(earned, inherited_league), coalesce(:top_level, 0)) AS due,
       weekboard._reason(step, has_idled, earned, inherited_league, false) AS due_reason,
       segment, present_segment, is_bound,
       :top_level IS NOT NULL AND (
           EXISTS (SELECT FROM weekboard.audit_entries a WHERE a.user_id = odd.user_id AND action = 'user.placed')
           OR EXISTS (SELECT FROM weekboard.guests g WHERE g.user_id = odd.user_id OR guest_id = odd.user_id)
           -- The entry of a placement may have been deleted, unless a seat since then would have used it up.
           OR EXISTS (SELECT FROM weekboard.pruning WHERE pruned_before IS NOT NULL AND NOT EXISTS (
               SELECT FROM weekboard.scores s JOIN weekboard.board_periods p ON p.id = s.period_id
               WHERE s.user_id = odd.user_id AND s.board_id = :board_id AND s.label < :label AND s.league IS NOT NULL
                 AND p.starts_at >= pruned_before))
       ) AS was_ever_placed
-- Both sides have the same users. The join is full so that it is no nested loop either.
FROM odd FULL JOIN weekboard._due_leagues(:board_id, :label, :idleness, ARRAY(SELECT o.user_id FROM odd o)) d
    ON d.user_id COLLATE "C" = odd.user_id
ORDER BY odd.user_id
