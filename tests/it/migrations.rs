//! Migrating beside other sessions, commands that must not migrate, and meeting a later release.

use serde_json::json;

use crate::{support::*, upgrade::SCHEMA_2};

const READERS: [&[&str]; 5] =
    [&["verify"], &["export"], &["ranking", "--user", "a"], &["boards"], &["boards", "show", "weekly"]];

async fn until_unready(app: &Api, cause: &str) {
    eventually("it is unready", async || app.get("/readyz").await.status == 503).await;
    assert_eq!(app.get("/readyz").await.problem(503, cause)["code"], "too_new");
}

#[tokio::test]
async fn commands_that_read_create_and_migrate_nothing() {
    let (empty, old) = (World::new().await, SCHEMA_2.restored().await);
    for command in READERS {
        empty.cli(command).await.fails_with("no schema weekboard; run `weekboard migrate`");
        old.cli(command).await.fails_with("older than this binary; run `weekboard migrate`");
    }
    assert_eq!(empty.sql("SELECT to_regnamespace('weekboard')").await, "null");
    assert_eq!(old.sql("SELECT max(version) FROM weekboard.migrations").await, "2");
}

#[tokio::test]
async fn commands_that_read_need_no_right_to_write() {
    let (world, app) = World::start().await;
    app.send([xp_at("a", 5, "2025-01-01T00:00:00Z")]).await;
    drop(app);
    world.sql("ALTER ROLE CURRENT_USER SET default_transaction_read_only = on").await;
    for command in READERS {
        world.cli(command).await.ok();
    }
    assert_eq!(world.sql("SELECT period FROM weekboard.periods").await, "2025-W01");
}

#[tokio::test]
async fn a_migration_gives_way_to_traffic_and_tries_again() {
    let world = SCHEMA_2.restored().await;
    let mut long_transaction = world.connect().await;
    sqlx::raw_sql("BEGIN; UPDATE weekboard.jobs SET error = NULL").execute(&mut long_transaction).await.unwrap();
    let meanwhile = async {
        let waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'weekboard.jobs'::regclass \
                       AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
        eventually("the migration waits", async || world.sql(waiting).await == "1").await;
        // This queues behind the migration, and so ends only if that gives way.
        world.sql("DELETE FROM weekboard.jobs WHERE false").await;
        drop(long_transaction);
    };
    let (migration, ()) = tokio::join!(world.cli(&["migrate"]), meanwhile);
    assert!(migration.stderr.contains("tries again"), "{migration:?}");
    migration.ok();
}

#[tokio::test]
async fn a_migration_rewrites_no_table_and_an_interrupted_index_is_built_again() {
    let world = SCHEMA_2.restored().await;
    let files = "SELECT pg_relation_filenode('weekboard.events'), pg_relation_filenode('weekboard.scores'), \
                        pg_relation_filenode('weekboard.users'), pg_relation_filenode('weekboard.board_periods')";
    let before = world.sql(files).await;
    // A concurrent build waits for older snapshots.
    let mut old_snapshot = world.connect().await;
    sqlx::raw_sql("BEGIN; SELECT 1").execute(&mut old_snapshot).await.unwrap();
    let app = world.instance(&[]).await;
    let cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity \
                  WHERE datname = current_database() AND wait_event = 'virtualxid' AND query ~ 'CREATE INDEX CONCURRENTLY'";
    eventually("a build is interrupted", async || world.sql(cancel).await == "t").await;
    assert_eq!(app.send([xp("a", 1)]).await["accepted"], 1);
    drop(old_snapshot);

    let fresh = World::new().await;
    fresh.cli(&["migrate"]).await.ok();
    let indexes = "SELECT pg_get_indexdef(indexrelid), indisvalid FROM pg_index \
                   WHERE indrelid::regclass::text LIKE 'weekboard.%' ORDER BY 1";
    let expected = fresh.sql(indexes).await;
    eventually("it has the indexes of a new database", async || world.sql(indexes).await == expected).await;
    assert_eq!(world.sql(files).await, before);
}

#[tokio::test]
async fn a_running_instance_stops_at_a_later_schema_unless_that_vouches_for_it() {
    let (world, app) = World::start().await;
    world.sql("INSERT INTO weekboard.migrations VALUES (9999, 'later', now(), true, '', 0)").await;
    until_unready(&app, "schema version 9999, too new for this binary").await;
    app.post_events(xp("a", 1)).await.problem(503, "upgrade Weekboard");

    world.sql(&format!("INSERT INTO weekboard.compatible_migrations VALUES (9999, {})", schema_version())).await;
    eventually("it is ready", async || app.get("/readyz").await.status == 200).await;
    assert_eq!(world.instance(&[]).await.send([xp("a", 1)]).await["accepted"], 1);
}

#[tokio::test]
async fn a_setting_from_a_later_release_is_named() {
    let (world, app) = World::start().await;
    app.put_board("daily", json!({"window": "day"})).await;
    world.sql(r#"UPDATE weekboard.boards SET settings = settings || '{"teams": 2}' WHERE name = 'daily'"#).await;
    until_unready(&app, "the board daily has a setting that is too new for this binary (teams").await;
    world.cli(&["verify"]).await.fails_with("teams");
}

#[tokio::test]
async fn distributing_without_citus_says_what_is_missing() {
    let world = World::new().await;
    world.cli(&["migrate", "--distribute"]).await.fails_with("lacks the extension citus");
}
