-- Clears what a final period has gathered since its close, and stores its new results.
WITH
filled AS (DELETE FROM weekboard.vacated_places WHERE period_id = :period_id),
merged AS (DELETE FROM weekboard.carry_transfers WHERE period_id = :period_id RETURNING user_id),
queued AS (
    INSERT INTO weekboard.carry_queue (period_id, user_id) SELECT :period_id, user_id FROM merged WHERE :feeds_next
),
forgiven AS (DELETE FROM weekboard.exclusions WHERE period_id = :period_id),
included AS (
    UPDATE weekboard.scores SET excluded = false WHERE period_id = :period_id AND {{whole_period}} AND excluded
)

UPDATE weekboard.period_results
SET closed_at = :now, closed_version = :closed_version, results_version = :results_version
WHERE period_id = :period_id
