-- The events that count in a period. Late ones do once it has been reopened, and a final period
-- passes over the events, voids and merges that came after its close.
SELECT * FROM weekboard.events
WHERE {{in_period}} AND {{of_board}}
  AND rules_version >= :first_version AND rules_version < :closed_version
  AND (voided_version IS NULL OR voided_version >= :closed_version)
  AND (copied_version IS NULL OR copied_version < :closed_version)
  AND (:results_version > 1 OR late_on IS NULL OR :board_id <> ALL (late_on))
