-- Whether an opt-out keeps its user out of the period that ends then, or never. OptOut in src/rules/opt_out.rs says
-- the same. So neither leaving nor coming back changes a period that has ended.
CREATE OR REPLACE FUNCTION weekboard._is_out(out_at timestamptz, back_at timestamptz, ends_at timestamptz)
RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN out_at < coalesce(ends_at, 'infinity') AND coalesce(ends_at, 'infinity') <= coalesce(back_at, 'infinity');

COMMENT ON FUNCTION weekboard._is_out IS 'Private to Weekboard.';
GRANT EXECUTE ON FUNCTION weekboard._is_out TO PUBLIC;
