-- The indexed query: one random group, in order. Numbering the ranks is left to the client.
\set chosen random(0, {{groups}} - 1)
SELECT user_id, points FROM weekboard.scores
WHERE period_id = {{period}} AND group_id = :chosen
ORDER BY points DESC, user_id ASC;
