SELECT coalesce(sum(added), 0)::bigint FROM (
    SELECT count(*) FILTER (WHERE received_at >= :since) AS added
    FROM weekboard.events
    WHERE user_id = ANY (:user_ids) AND voided_at IS NULL AND event_id LIKE ANY (:patterns)
    GROUP BY user_id, kind, occurred_at HAVING min(received_at) < :since
) times
