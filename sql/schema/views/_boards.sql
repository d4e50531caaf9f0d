CREATE OR REPLACE VIEW weekboard._boards AS
SELECT id, name, settings, first_version, kept_from,
       coalesce(schedule, '[]') AS close_schedule, coalesce(final_through, '') AS final_through,
       coalesce(late_through, '') AS late_through, sealed_through,
       (SELECT pruned_before FROM weekboard.pruning) AS pruned_before
FROM weekboard.boards LEFT JOIN weekboard.board_closings ON board_id = id
WHERE name IS NOT NULL;

COMMENT ON VIEW weekboard._boards IS 'Private to Weekboard.';
