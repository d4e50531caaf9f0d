-- The amounts that the ledger holds under some keys.
-- Citus can run this join on its workers, but no lookup for each key.
WITH asked AS MATERIALIZED (
    SELECT unnest((SELECT :user_ids)) COLLATE "C" AS user_id, unnest(:event_ids) COLLATE "C" AS event_id,
           unnest(:event_kinds) COLLATE "C" AS kind
)

SELECT user_id, event_id, kind, amount FROM asked JOIN weekboard.events USING (user_id, event_id, kind)
