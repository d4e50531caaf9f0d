-- Notification in src/rules/notification.rs says the same.
CREATE OR REPLACE VIEW weekboard.notifications AS
SELECT b.name AS board, c.board_id || '-' || c.last_item - json_array_length(c.items) + number AS id,
       date_trunc('second', c.at) AS at, c.label AS period, told.user_id, (item ->> 1)::double precision AS points,
       (item ->> 2)::integer AS rank_before, (item ->> 3)::integer AS rank,
       (ARRAY['demoted', 'stays', 'promoted'])[(item ->> 4)::integer + 2] AS outcome_before,
       (ARRAY['demoted', 'stays', 'promoted'])[(item ->> 5)::integer + 2] AS outcome,
       coalesce(passed_by, '[]') AS passed_by
FROM weekboard.boards b
JOIN weekboard.comparisons c ON c.board_id = b.id
-- The group's users, with a null for each who is erased, hidden or opted out.
CROSS JOIN LATERAL (
    SELECT array_agg(CASE WHEN (SELECT hidden FROM weekboard.users u WHERE u.user_id = member) IS NOT TRUE
                           AND (SELECT true FROM weekboard.opt_outs o
                                WHERE o.user_id = member AND o.board_id = b.id AND back_at IS NULL) IS NULL
                          THEN member END ORDER BY slot) AS shown
    FROM weekboard.compared_groups g, unnest(user_ids) WITH ORDINALITY AS members (member, slot)
    WHERE (g.board_id, g.label, g.generation, g.group_id) = (c.board_id, c.label, c.generation, c.group_id)
) members
CROSS JOIN json_array_elements(c.items) WITH ORDINALITY AS items (item, number)
CROSS JOIN LATERAL (SELECT shown[(items.item ->> 0)::integer + 1] AS user_id) told
CROSS JOIN LATERAL (
    SELECT jsonb_agg(jsonb_build_object('user_id', rival_id, 'points', rival -> 1) || coalesce(
        (SELECT jsonb_build_object('profile', profile) FROM weekboard.users u
         WHERE u.user_id = rival_id AND profile IS NOT NULL), '{}') ORDER BY rivals.nearness) AS passed_by
    FROM json_array_elements(item -> 6) WITH ORDINALITY AS rivals (rival, nearness),
         LATERAL (SELECT shown[(rivals.rival ->> 0)::integer + 1] AS rival_id) named
    WHERE rival_id IS NOT NULL
) rivals
WHERE b.name IS NOT NULL AND told.user_id IS NOT NULL AND (passed_by IS NOT NULL OR item ->> 4 <> item ->> 5);

COMMENT ON VIEW weekboard.notifications IS 'The items of every feed. Within a board, ids sort as the items do.';
COMMENT ON COLUMN weekboard.notifications.passed_by IS 'Up to three rivals who have got ahead, nearest first.';
