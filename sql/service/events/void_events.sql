-- Voids a user's events with an id, of one kind or of all, and the copies that merges have made of them for the other
-- :user_ids. A copy is told from an account's own event by all that it has kept of its original.
-- One that was void already keeps its stamp, which is the lesser. Citus refuses that subquery inside coalesce().
WITH originals AS MATERIALIZED (
    SELECT kind, amount, occurred_at, received_at, rules_version FROM weekboard.events
    WHERE user_id = :user_id AND event_id = :event_id AND kind = coalesce(:kind, kind)
)

UPDATE weekboard.events
SET voided_version = least(voided_version, (SELECT rules_version FROM weekboard.installation)),
    voided_at = coalesce(voided_at, :now)
WHERE user_id = ANY (:user_ids) AND event_id = :event_id AND (user_id = :user_id OR copied_version IS NOT NULL)
  AND (kind, amount, occurred_at, received_at, rules_version) IN (SELECT * FROM originals)
RETURNING user_id, event_id, kind, amount, occurred_at, metadata::text
