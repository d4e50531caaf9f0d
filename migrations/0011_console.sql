-- Random ids that the console has used up: those of sessions that were signed out, and of forms that started a job.
CREATE TABLE weekboard.spent_tickets (
    id text COLLATE "C" PRIMARY KEY,
    expires_at timestamptz NOT NULL,
    job_id bigint
);
