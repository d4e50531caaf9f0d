CREATE OR REPLACE VIEW weekboard.dead_letters AS
SELECT topic, partition, "offset", rejected_at, cause, payload FROM weekboard.rejected_records;

COMMENT ON VIEW weekboard.dead_letters IS
    'Kafka records that were not valid events, with their position and the cause.';
