-- Pairs of users who shared a group both in this period and in the one before.
-- psql -v board=weekly -v period=2026-W52 -f rivals_met_twice.sql
WITH in_both AS (
    SELECT later.user_id, earlier.group_id AS earlier_group, later.group_id AS later_group
    FROM weekboard.standings AS later
    INNER JOIN weekboard.standings AS earlier ON later.user_id = earlier.user_id
    WHERE
        later.board = :'board' AND later.period = :'period'
        AND earlier.board = :'board' AND earlier.period = (
            SELECT this.previous_period FROM weekboard.periods AS this
            WHERE this.board = :'board' AND this.period = :'period'
        )
)

SELECT one.user_id, other.user_id AS rival_id, one.earlier_group, one.later_group
FROM in_both AS one
INNER JOIN in_both AS other ON one.earlier_group = other.earlier_group AND one.later_group = other.later_group
WHERE one.user_id < other.user_id
ORDER BY one.user_id, other.user_id;
