-- What a rebuild would have written for the periods that have been previewed so far.
CREATE TEMPORARY TABLE previewed_points (user_id text COLLATE "C", own numeric) ON COMMIT DROP;
CREATE TEMPORARY TABLE previewed_seats ON COMMIT DROP AS SELECT * FROM weekboard.scores WITH NO DATA;
CREATE TEMPORARY TABLE previewed_leagues (
    user_id text COLLATE "C" PRIMARY KEY, label text COLLATE "C", ends_at timestamptz, outcome integer, step integer,
    has_used_placement boolean
) ON COMMIT DROP;
