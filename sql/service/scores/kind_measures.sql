-- Each user's measures of each kind, over those of a period's events that are in the ledger.
SELECT user_id, kind, {{measures}} AS measures
FROM ({{events_with_days}}) events
WHERE {{chosen}}
GROUP BY user_id, kind
