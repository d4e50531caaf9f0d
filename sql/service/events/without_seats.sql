-- As with_seats.sql, in a batch that has no divided period.
SELECT *, NULL::integer AS first_group, NULL::integer AS total_groups, NULL::smallint AS league,
       NULL::integer AS board_id, NULL::integer AS placed_version, NULL::smallint AS inherited_league,
       NULL::text AS segment, NULL::text AS reason
FROM added
