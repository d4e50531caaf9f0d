-- A user's seats in the leagues of one board, in order. Other rows cost it nothing.
CREATE INDEX {{concurrently}} scores_by_league ON weekboard.scores (user_id, board_id, label) WHERE league IS NOT NULL
