//! The committed schema is the installed one, and nothing in it is left out of the statements that list tables.

use crate::{
    support::*,
    upgrade::{SCHEMA_2, SCHEMA_11},
};

const HEADER: &str = "-- The whole schema, as pg_dump writes it. Nothing installs this file: a test keeps it equal to what is \
                      installed.\n";

/// Without what differs between servers and runs.
fn dump(world: &World) -> String {
    let mut pg_dump = Postgres::shared().program("pg_dump");
    let text = run(pg_dump.args(["--schema-only", "--no-owner", "--schema=weekboard", &world.url]), b"").ok();
    let is_noise = |line: &&str| ["--", "\\", "SET ", "SELECT pg_catalog."].iter().any(|start| line.starts_with(start));
    let mut lines = Vec::from_iter(text.lines().filter(|line| !is_noise(line)));
    lines.dedup_by(|line, before| line.is_empty() && before.is_empty());
    format!("{HEADER}SET check_function_bodies = false;\n{}", lines.join("\n"))
}

async fn migrated(world: World) -> World {
    world.cli(&["migrate"]).await.ok();
    world
}

/// As this server words it, which another version does a little differently.
async fn reworded(schema: &str) -> String {
    let world = World::new().await;
    world.psql(schema);
    dump(&world)
}

#[tokio::test]
async fn a_fresh_install_and_every_upgrade_have_the_committed_schema() {
    let fresh = dump(&migrated(World::new().await).await);
    let committed = snapshot("sql/schema/current.sql", &fresh);
    assert_same_lines(&reworded(&committed).await, &reworded(&fresh).await, "a fresh install");
    for fixture in [SCHEMA_2, SCHEMA_11] {
        assert_same_lines(&fresh, &dump(&migrated(fixture.restored().await).await), "an upgraded fixture");
    }
}

#[tokio::test]
async fn every_view_and_function_is_installed_from_a_file_of_its_own() {
    let world = migrated(World::new().await).await;
    let installed = "SELECT 'functions/' || proname COLLATE \"C\" FROM pg_proc WHERE pronamespace = 'weekboard'::regnamespace \
                     UNION ALL SELECT 'views/' || viewname FROM pg_views WHERE schemaname = 'weekboard' ORDER BY 1";
    let listed = include_str!("../../sql/schema/install.sql").lines();
    let mut listed = Vec::from_iter(listed.filter_map(|line| line.strip_prefix("\\ir ")?.strip_suffix(".sql")));
    listed.sort_unstable();
    assert_eq!(world.sql(installed).await, listed.join(", "));
}

/// Otherwise its rows would be lost when a period takes the id of its draft, or outlive a dropped period.
#[tokio::test]
async fn every_table_of_periods_follows_them() {
    let world = migrated(World::new().await).await;
    let on_their_own = "SELECT relname FROM pg_class t JOIN pg_attribute ON attrelid = t.oid AND attname = 'period_id' \
        WHERE relnamespace = 'weekboard'::regnamespace AND relkind = 'r' AND NOT EXISTS ( \
            SELECT FROM pg_constraint WHERE conrelid = t.oid AND confrelid = 'weekboard.board_periods'::regclass \
                                        AND confupdtype = 'c' AND confdeltype = 'c') ORDER BY 1";
    assert_eq!(world.sql(on_their_own).await, "carry_queue, scores");
}

#[tokio::test]
async fn erasure_names_every_column_of_users() {
    let world = migrated(World::new().await).await;
    let columns = "SELECT relname, attname FROM pg_class t JOIN pg_attribute ON attrelid = t.oid \
                   WHERE relnamespace = 'weekboard'::regnamespace AND relkind = 'r' AND attname ~ 'user|guest'";
    let erasure = include_str!("../../sql/service/users/erase_user.sql");
    for (table, column) in world.sql(columns).await.split(", ").map(|row| row.split_once(' ').unwrap()) {
        let mut steps = erasure.split(" AS (");
        let is_named = steps.any(|step| step.contains(&format!("weekboard.{table}")) && step.contains(column));
        assert!(is_named, "erasure passes over {table}.{column}");
    }
}

#[tokio::test]
async fn tables_refuse_impossible_states() {
    let world = migrated(SCHEMA_11.restored().await).await;
    for (change, constraint) in [
        ("scores SET first_group = NULL WHERE league IS NOT NULL", "seat_is_whole"),
        ("scores SET league = 0 WHERE first_group IS NULL", "seat_is_whole"),
        ("scores SET carried_points = 1 WHERE first_group IS NOT NULL", "seat_is_whole"),
        ("board_periods SET ends_at = starts_at", "period_ends_after_its_start"),
        ("period_divisions SET groups_per_wave = NULL", "division_divides"),
        ("period_divisions SET group_size = NULL", "division_divides"),
        ("period_divisions SET follows_attributes = true", "only_segments_follow_attributes"),
        ("scores SET segment = 'kr' WHERE first_group IS NULL", "seat_is_whole"),
        ("scores SET reason = 'luck' WHERE league IS NOT NULL", "seat_is_whole"),
        ("board_periods SET ties = 'latest'", "ties_are_known"),
        ("users SET attributes = '[]'", "attributes_are_named"),
        ("period_divisions SET group_size = 0", "division_has_room"),
        ("period_divisions SET is_provisional = true", "only_leagues_are_provisional"),
        ("group_ranges SET seats = -1", "range_has_groups"),
        ("period_results SET reopened_version = 1", "only_a_later_result_is_reopened"),
        ("placements SET league = -1", "placement_is_in_a_league"),
        ("retained_leagues SET league = -1", "retained_league_exists"),
        ("guests SET guest_id = user_id", "guest_is_another_user"),
        ("pruning SET keep_days = 1, pruned_before = now()", "two_weeks_are_kept"),
        ("pruning SET keep_days = 90", "keep_days_gives_a_time"),
        ("pruning SET deleted_before = now()", "only_ignored_events_are_deleted"),
        ("jobs SET finished_at = NULL", "job_ends_with_a_time"),
        ("jobs SET cancelled = true", "cancelled_job_has_failed"),
        ("jobs SET periods_done = periods_total + 1", "job_stays_in_its_range"),
    ] {
        let update = sqlx::raw_sql(sqlx::AssertSqlSafe(format!("UPDATE weekboard.{change}")));
        let error = update.execute(&mut world.connect().await).await.expect_err(change);
        assert_eq!(error.as_database_error().unwrap().constraint(), Some(constraint), "{change}: {error}");
    }
}
