-- Each user's tally in a period that has lost events: its base, and the events that remain.
WITH remaining AS MATERIALIZED ({{kind_measures}})

SELECT user_id,
       jsonb_object_agg(kind, CASE WHEN had IS NULL THEN more WHEN more IS NULL THEN had ELSE {{merged_measures}} END)
       AS tally
FROM (SELECT user_id, kind, measures AS more FROM remaining) recent
FULL JOIN (SELECT user_id, kind, measures AS had FROM weekboard.base_tallies
           WHERE board_id = :board_id AND label = :label AND {{chosen}}) bases USING (user_id, kind)
GROUP BY user_id
