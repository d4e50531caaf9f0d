SELECT EXISTS (SELECT FROM weekboard.board_periods p WHERE p.board_id = :board_id AND
    (SELECT true FROM weekboard.scores WHERE period_id = p.id AND {{whole_period}}
     ORDER BY group_id LIMIT 1))
