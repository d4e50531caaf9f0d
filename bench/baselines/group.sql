-- Baseline Q: one random group, ranked, by the index.
\set chosen random(0, :groups - 1)
SELECT rank() OVER (ORDER BY points DESC), user_id, points
FROM weekboard.scores
WHERE period_id = :period AND group_id = :chosen
ORDER BY points DESC, user_id ASC;
