-- One number for all of a period's standings, whatever their order.
coalesce(sum(('x' || left(md5(concat_ws(chr(9), user_id, group_id, rank, points, step)), 15))::bit(60)::bigint)
         FILTER (WHERE NOT is_gap), 0)::text
