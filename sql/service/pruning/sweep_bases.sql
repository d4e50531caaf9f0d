-- It passes over the rows that an erasure holds, so the two cannot deadlock.
DELETE FROM weekboard.base_tallies WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM weekboard.base_tallies WHERE board_id = :board_id AND label = :label
    LIMIT :limit FOR UPDATE SKIP LOCKED))
