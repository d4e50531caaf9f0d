-- A period's ranges, each with the rows that are in it and the gaps that erasures have left.
SELECT first_group, total_groups, league::integer AS level, segment, seats::bigint,
       (coalesce(segment, '') IN (first_segment, last_segment)) IS TRUE AS has_member_of_segment,
       coalesce(members, 0) + (SELECT count(*) FROM weekboard.vacated_places v WHERE v.period_id = :period_id
                                 AND group_id BETWEEN first_group AND first_group + total_groups - 1) AS members
FROM (SELECT * FROM weekboard.group_ranges WHERE period_id = :period_id) ranges
-- A full join is never a nested loop, however wrong the row estimates are.
FULL JOIN (
    SELECT first_group, count(*) AS members,
           min(coalesce(segment, '')) AS first_segment, max(coalesce(segment, '')) AS last_segment
    FROM weekboard.scores WHERE period_id = :period_id AND {{whole_period}} GROUP BY first_group
) filled USING (first_group)
-- Leaves out scores that have no range. `IS NOT NULL` would let the planner make a left join of it again.
WHERE coalesce(ranges.seats, -1) >= 0
ORDER BY first_group
