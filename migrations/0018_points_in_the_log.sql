-- No statement here reads or rewrites the scores or the ledger.

-- A batch takes its number while it holds its rows, so of two that change one score the later has the higher.
CREATE SEQUENCE weekboard.batch_numbers;

-- Only the row of a batch of events has these. They let every instance update its copies of the groups.
ALTER TABLE weekboard.changes
    ADD COLUMN batch_number bigint, ADD COLUMN points double precision[], ADD COLUMN reached_ats bigint[];
