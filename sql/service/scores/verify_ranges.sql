-- Each way in which a period's rows do not fit its waves or leagues. Who came when cannot be checked.
WITH
filled AS (
    SELECT first_group, total_groups, coalesce(league, 0) AS league, count(*) AS members, min(user_id) AS user_id
    FROM weekboard.scores WHERE period_id = :period_id AND {{whole_period}}
    GROUP BY 1, 2, 3
),
ranges AS (
    SELECT first_group, total_groups, league, seats, groups_per_wave::bigint * group_size AS wave_seats,
           first_group = max(first_group) OVER (PARTITION BY league) AS is_open
    FROM weekboard.group_ranges JOIN weekboard.period_divisions USING (period_id) WHERE period_id = :period_id
)
SELECT :label AS period, coalesce(user_id, '') AS user_id, what, stored, expected
FROM filled FULL JOIN ranges USING (first_group, total_groups, league), LATERAL (VALUES
    ('group', seats IS NULL, format('one of %s from %s in league %s', total_groups, first_group, league),
        'one of a wave or league of this period'),
    (format('users in the groups from %s', first_group), members > seats, members::text, 'at most ' || seats),
    (format('places in the wave from group %s', first_group),
        seats > wave_seats OR seats < wave_seats AND NOT is_open, seats::text, wave_seats::text)
) AS checks (what, differs, stored, expected)
WHERE differs
