-- Voids a guest's events, and copies those that the user lacks. A copy keeps all that says where its event counted.
WITH
version AS (SELECT rules_version FROM weekboard.installation),
voided AS (
    UPDATE weekboard.events SET voided_version = (SELECT rules_version FROM version), voided_at = :now
    WHERE user_id = :guest_id AND voided_version IS NULL
    RETURNING event_id, kind, amount, occurred_at, received_at, metadata, late_on, rules_version
),
copied AS (
    INSERT INTO weekboard.events
        (user_id, copied_version, event_id, kind, amount, occurred_at, received_at, metadata, late_on, rules_version)
    SELECT :user_id, (SELECT rules_version FROM version), * FROM voided
    ON CONFLICT DO NOTHING
    RETURNING event_id
)

SELECT count(*) AS moved, (SELECT count(*) FROM voided) - count(*) AS duplicates FROM copied
