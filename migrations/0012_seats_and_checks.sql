-- Views and functions are defined in sql/schema, and installed after the migrations. One that goes is dropped here.
DROP FUNCTION weekboard._hold_periods;
