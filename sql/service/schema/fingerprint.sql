SELECT left(md5(concat_ws(':', id, tableoid,
    (SELECT oid FROM pg_database WHERE datname = current_database()))), 12)
FROM weekboard.installation
