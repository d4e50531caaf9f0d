-- For a board that starts afresh. Each placement and each retained league goes to the league of the same name,
-- if there still is one, and whoever has opted out stays out.
WITH
levels AS (
    SELECT number - 1 AS league, array_position(:new_names, name) - 1 AS new_league
    FROM unnest(:old_names) WITH ORDINALITY AS old (name, number) WHERE name = ANY (:new_names)
),
placed AS (DELETE FROM weekboard.placements WHERE board_id = :board_id RETURNING *),
retained AS (DELETE FROM weekboard.retained_leagues WHERE board_id = :board_id RETURNING *),
opted_out AS (
    UPDATE weekboard.opt_outs SET board_id = :new_id, last_seated_in = '', demoted_in = NULL WHERE board_id = :board_id
),
placed_again AS (
    INSERT INTO weekboard.placements (user_id, board_id, league, is_inherited)
    SELECT user_id, :new_id, new_league, is_inherited FROM placed JOIN levels USING (league)
)

INSERT INTO weekboard.retained_leagues (user_id, board_id, league, step, idle_since)
SELECT user_id, :new_id, new_league, step, idle_since FROM retained JOIN levels USING (league)
