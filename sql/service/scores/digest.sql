-- One number for all of a period's standings, whatever their order.
SELECT coalesce(sum(('x' || left(md5(concat_ws(chr(9), user_id, group_id, rank, points, step)), 15))::bit(60)::bigint),
                0)::text
FROM ({{ranks}}) ranks WHERE NOT ranks.is_gap
