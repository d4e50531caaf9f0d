-- A change that nobody has read from the log is not in the queue, so the age of the position counts too.
SELECT coalesce(max(greatest(
    0,
    (SELECT extract(EPOCH FROM :now - min(changed_at)) FROM weekboard.changed_groups q WHERE q.board_id = f.board_id)
    - notify_every,
    (SELECT extract(EPOCH FROM clock_timestamp() - taken_at) FROM weekboard.feed_position)
    - greatest(notify_every, :seconds)
)), 0)::double precision
FROM weekboard.feeds f WHERE label IS NOT NULL
