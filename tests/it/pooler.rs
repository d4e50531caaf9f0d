//! Through PgBouncer, which here hands sessions on without resetting them, as in transaction mode.

use serde_json::json;
use sqlx::{Connection, PgConnection};

use crate::support::*;

#[tokio::test]
async fn everything_works_and_no_setting_stays_behind_for_another_app() {
    let (world, folder, port) = (World::new().await, open_folder(), free_port());
    world.sql("ALTER ROLE CURRENT_USER SET statement_timeout = '7s'").await;
    // PgBouncer refuses to run as root, and another user cannot reach PostgreSQL's socket.
    let (name, proxy) = (&world.name, Proxy::start(Postgres::shared().socket()).await);
    let upstream = reqwest::Url::parse(&proxy.url(name, name)).unwrap().port().unwrap();
    let user = if rustix::process::geteuid().is_root() { "user = nobody" } else { "" };
    let settings = format!(
        "[databases]\n{name} = host=127.0.0.1 port={upstream} user={name}\n\
         [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n\
         default_pool_size = 40\nserver_reset_query = DEALLOCATE ALL\n{user}\n"
    );
    std::fs::write(folder.path().join("pgbouncer.ini"), settings).unwrap();
    let _pooler = Helper::start("pgbouncer", &["pgbouncer.ini"], folder.path()).listening_on(port).await;
    let url = format!("postgres://{name}@127.0.0.1:{port}/{name}?sslmode=disable");

    let app = world.instance(&["--database-url", &url]).await;
    futures_util::future::join_all((0..40).map(|_| app.send([xp("a", 1)]))).await;
    app.job("weekly", "rebuilds", json!({"from": "current", "to": "current"})).await;
    assert_eq!(app.top("weekly", "current").await, "1 a 40");
    let sessions = world.sql("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()").await;
    drop(app);

    let (options, mut others) =
        (url.parse::<sqlx::postgres::PgConnectOptions>().unwrap().extra_float_digits(None), Vec::new());
    for _ in 0..sessions.parse().unwrap() {
        let mut other = PgConnection::connect_with(&options).await.unwrap();
        let show = "SELECT current_setting('statement_timeout') || ', ' || current_setting('transaction_isolation')";
        assert_eq!(sqlx::query_scalar::<_, String>(show).fetch_one(&mut other).await.unwrap(), "7s, repeatable read");
        others.push(other);
    }
}
