-- Moves a job on from the period :label, unless it has moved or ended meanwhile.
UPDATE weekboard.jobs
SET state = :state, periods_done = :periods_done, next_label = :next_label, error = :error, failures = :failures,
    retry_at = clock_timestamp() + make_interval(secs => :seconds), finished_at = :finished_at
WHERE id = :job_id AND finished_at IS NULL AND next_label = :label
