-- Hides again those of these users who were erased while hidden.
CREATE OR REPLACE FUNCTION weekboard._recall_hidings(user_ids text[]) RETURNS void
LANGUAGE sql VOLATILE AS $$
    WITH recalled AS (
        UPDATE weekboard.erasures SET hidden = false FROM unnest(user_ids) AS user_id
        WHERE user_hash = sha256(convert_to(user_id, 'UTF8')) AND hidden RETURNING user_id
    )
    INSERT INTO weekboard.users (user_id, hidden) SELECT user_id, true FROM recalled
    ON CONFLICT (user_id) DO UPDATE SET hidden = true
$$;

COMMENT ON FUNCTION weekboard._recall_hidings IS 'Private to Weekboard.';
