-- Writes what the ledger says a period's scores are: all rows to a draft, or in place only those that differ.
WITH
to_write AS MATERIALIZED (
    SELECT * FROM ({{rebuilt_scores}}) rebuilt WHERE rebuilt.differs OR :target_id <> :period_id
),
-- Rows that nothing accounts for.
removed AS (
    DELETE FROM weekboard.scores
    WHERE period_id = :target_id AND user_id = ANY (ARRAY(SELECT user_id FROM to_write WHERE tally IS NULL))
),
written AS (
    INSERT INTO weekboard.scores
        (period_id, user_id, tally, own_points, carried_points, label, total_groups, excluded, reached_at,
         first_group, league, board_id, placed_version, inherited_league, segment, reason)
    SELECT :target_id, user_id, tally, own_points, carried_points, label, total_groups, excluded, reached_at,
           first_group, league, board_id, placed_version, inherited_league, segment, reason
    -- On Citus, the ledger may show a newcomer whose seat this statement cannot see yet. The next round does.
    FROM to_write WHERE tally IS NOT NULL AND total_groups IS NOT NULL
    ON CONFLICT (user_id, period_id) DO UPDATE
    SET (label, total_groups, tally, own_points, carried_points, excluded, reached_at,
         first_group, league, board_id, placed_version, inherited_league, segment, reason) = (
        excluded.label, excluded.total_groups, excluded.tally, excluded.own_points, excluded.carried_points,
        excluded.excluded, excluded.reached_at,
        excluded.first_group, excluded.league, excluded.board_id, excluded.placed_version, excluded.inherited_league,
        excluded.segment, excluded.reason)
)

INSERT INTO weekboard.carry_queue (period_id, user_id)
SELECT :target_id, user_id FROM to_write WHERE differs AND :feeds_next
