//! Through PgBouncer, in session and in transaction mode.

use futures_util::future::join_all;
use serde_json::json;
use sqlx::{Connection, PgConnection, postgres::PgConnectOptions};

use crate::{support::*, upgrade::SCHEMA_2};

const DOUBLED: &str = r#"{"type": "linear", "terms": [{"kind": "xp", "weight": 2}]}"#;

/// So many other apps' connections, each of which has had a session of its own at one moment.
async fn other_apps(pooler: &PgBouncer, count: usize) -> Vec<PgConnection> {
    let (options, mut others) = (pooler.url.parse::<PgConnectOptions>().unwrap().extra_float_digits(None), Vec::new());
    for _ in 0..count {
        let mut other = PgConnection::connect_with(&options).await.unwrap();
        sqlx::raw_sql("BEGIN").execute(&mut other).await.unwrap();
        others.push(other);
    }
    others
}

/// Runs `work` while other apps keep the pooler's sessions changing hands.
async fn beside_other_apps(pooler: &PgBouncer, work: impl Future<Output = ()>) {
    let mut others = other_apps(pooler, 10).await;
    for other in &mut others {
        sqlx::raw_sql("COMMIT").execute(other).await.unwrap();
    }
    // Some sessions stay idle, so that no client gets the same one twice running.
    let load = others.into_iter().take(3).map(async |mut other| {
        loop {
            sqlx::raw_sql("SELECT pg_sleep(0.002)").execute(&mut other).await.unwrap();
        }
    });
    tokio::select! {
        _ = join_all(load) => unreachable!(),
        () = work => {}
    }
}

#[tokio::test]
async fn everything_works_and_no_setting_stays_behind_for_another_app() {
    // The first hands sessions on without resetting them.
    for mode in ["server_reset_query = DEALLOCATE ALL", TRANSACTION_MODE] {
        let world = World::new().await;
        world.sql("ALTER ROLE CURRENT_USER SET statement_timeout = '7s'").await;
        let pooler = PgBouncer::start(&world, &format!("{mode}\ndefault_pool_size = 50")).await;
        let app = world.instance(&["--database-url", &pooler.url]).await;
        join_all((0..40).map(|_| app.send([xp("a", 1)]))).await;
        app.job("weekly", "rebuilds", json!({"from": "current", "to": "current"})).await;
        assert_eq!(app.top("weekly", "current").await, "1 a 40");
        let sessions = world.sql("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()").await;
        drop(app);

        for other in &mut other_apps(&pooler, sessions.parse().unwrap()).await {
            let show =
                "SELECT current_setting('statement_timeout') || ', ' || current_setting('transaction_isolation')";
            assert_eq!(sqlx::query_scalar::<_, String>(show).fetch_one(other).await.unwrap(), "7s, repeatable read");
        }
    }
}

#[tokio::test]
async fn an_upgrade_builds_its_indexes_through_a_busy_transaction_pooler() {
    let (world, fresh) = (SCHEMA_2.restored().await, World::new().await);
    let pooler = PgBouncer::start(&world, TRANSACTION_MODE).await;
    beside_other_apps(&pooler, async { drop(world.cli(&["migrate", "--database-url", &pooler.url]).await.ok()) }).await;

    fresh.cli(&["migrate"]).await.ok();
    let indexes = "SELECT pg_get_indexdef(indexrelid), indisvalid FROM pg_index \
                   WHERE indrelid::regclass::text LIKE 'weekboard.%' ORDER BY 1";
    assert_eq!(world.sql(indexes).await, fresh.sql(indexes).await);
}

#[tokio::test]
async fn commands_work_through_a_busy_transaction_pooler() {
    let world = World::new().await;
    let pooler = PgBouncer::start(&world, TRANSACTION_MODE).await;
    // Other apps need this parameter behind a pooler, so it is often in a shared URL.
    let url = format!("{}?statement-cache-capacity=0", pooler.url);
    let cli = async |arguments: &[&str], stdin: &str| {
        world.cli_reading(&[arguments, &["--database-url", &url]].concat(), stdin).await.ok()
    };
    let commands = async {
        cli(&["migrate"], "").await;
        let imported = cli(&["import", "-", "--period", "2025-W10"], "user_id,amount\nowl,50\nfox,40\n").await;
        assert!(imported.contains("2 accepted"), "{imported}");
        cli(&["import", "-", "--period", "2025-W11", "--totals"], "user_id,amount\nowl,7\n").await;

        let rebuild = ["rebuild", "--to", "2025-W11", "--policy", DOUBLED];
        let preview = cli(&[&rebuild[..], &["--dry-run"]].concat(), "").await;
        assert!(preview.contains("2025-W10: 2 of 2 players would have other points"), "{preview}");
        cli(&rebuild, "").await;
        assert!(cli(&["verify"], "").await.contains("no differences"));
        assert!(cli(&["export", "--period", "2025-W10", "--format", "csv"], "").await.contains("owl,100"));
    };
    beside_other_apps(&pooler, commands).await;
}
