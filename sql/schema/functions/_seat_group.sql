-- The group of a score that has a seat in a divided period; null for any other, whose group is group_id itself.
-- It is inlined, and must stay the expression of sql/indexes/scores_by_placed_group.sql.
CREATE OR REPLACE FUNCTION weekboard._seat_group(first_group integer, group_id integer) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN first_group + coalesce(group_id, 0);

COMMENT ON FUNCTION weekboard._seat_group IS 'Private to Weekboard.';
GRANT EXECUTE ON FUNCTION weekboard._seat_group TO PUBLIC;
