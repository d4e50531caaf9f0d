//! What analysts and database administrators rely on.

use std::num::NonZeroU32;

use proptest::{
    strategy::{Strategy, ValueTree},
    test_runner::TestRunner,
};
use serde_json::{Value, json};

use crate::support::*;

type Case = (String, String, u32);

/// Each case's group according to Rust, having checked that SQL says the same.
async fn groups_of(world: &World, cases: &[Case]) -> Vec<u32> {
    let (ids, labels, counts): (Vec<_>, Vec<_>, Vec<_>) =
        cases.iter().map(|(id, label, n)| (id.as_str(), label.as_str(), *n as i32)).collect();
    let query =
        "SELECT weekboard.group_of(id, label, n) FROM unnest($1::text[], $2::text[], $3) AS cases (id, label, n)";
    let in_sql: Vec<i32> = sqlx::query_scalar(query)
        .bind(ids)
        .bind(labels)
        .bind(counts)
        .fetch_all(&mut world.connect().await)
        .await
        .unwrap();
    assert_eq!(in_sql.len(), cases.len());
    let in_rust = cases.iter().zip(in_sql).map(|((id, label, n), in_sql)| {
        let in_rust = weekboard::group_of(id, label, NonZeroU32::new(*n).unwrap());
        assert_eq!(in_rust, in_sql as u32, "{id:?} in {label} among {n}");
        in_rust
    });
    in_rust.collect()
}

#[tokio::test]
async fn rust_and_sql_give_the_known_groups() {
    let (world, _app) = World::start().await;
    let vectors = csv::Reader::from_reader(include_str!("../fixtures/group_vectors.csv").as_bytes());
    let rows = vectors.into_deserialize::<(String, String, u32, u32)>().map(Result::unwrap);
    let (cases, expected): (Vec<Case>, Vec<u32>) = rows.map(|(id, label, n, group)| ((id, label, n), group)).unzip();
    assert_eq!((groups_of(&world, &cases).await, cases.len()), (expected, 17));
}

#[tokio::test]
async fn rust_and_sql_agree_on_random_ids() {
    let (world, _app) = World::start().await;
    let case = ("\\PC{1,32}", "20[0-9]{2}-W[0-5][0-9]", 1..=i32::MAX as u32);
    let cases = proptest::collection::vec(case, 5_000).new_tree(&mut TestRunner::deterministic()).unwrap().current();
    assert_eq!(groups_of(&world, &cases).await.len(), 5_000);
}

#[tokio::test]
async fn reading_one_group_uses_the_index() {
    assert_reads_one_group(json!({"total_groups": 300}), "scores_by_group", "group_id =").await;
}

#[tokio::test]
async fn reading_one_group_of_a_league_uses_the_index() {
    let leagues = json!({"close_after": 600, "leagues": [{"name": "low", "promote": 5}, {"name": "high"}]});
    for grouping in [json!({"groups_per_wave": 1}), json!({"expected_players": 10_000})] {
        assert_reads_one_group(with(leagues.clone(), grouping), "scores_by_placed_group", "first_group +").await;
    }
}

/// The service's own query, with numbered parameters.
fn load_group() -> String {
    let named = include_str!("../../sql/service/scores/load_groups.sql");
    [
        ("{{group_rows}}", include_str!("../../sql/service/scores/group_rows.sql")),
        ("{{period_of_group}}", include_str!("../../sql/service/scores/period_of_group.sql")),
        ("{{seat_group}}", "weekboard._seat_group(first_group, group_id)"),
        (":period_ids", "ARRAY[$1::integer]"),
        (":group_ids", "ARRAY[$2::integer]"),
        (":limit", "$3::bigint"),
        (":revisions", "ARRAY[$4::integer]"),
    ]
    .iter()
    .fold(named.to_owned(), |sql, (name, number)| sql.replace(name, number))
}

/// Checks that every way of reading a group looks it up in `index`, by its period and by `group_key`.
async fn assert_reads_one_group(settings: Value, index: &str, group_key: &str) {
    let (world, app) = World::start().await;
    app.put_board("weekly", settings).await;
    app.send((0..10_000).map(|user| xp(user, 1))).await;
    let one_group = "board = 'weekly' AND period = '2026-W52' AND group_id = 7";
    let service = load_group();
    let period_id = world.sql("SELECT id FROM weekboard.board_periods WHERE label = '2026-W52'").await;
    for statistics in ["", "ANALYZE weekboard.scores, weekboard.board_periods, weekboard.boards, weekboard.users;"] {
        for query in [
            format!("PREPARE load AS {service}; EXPLAIN ANALYZE EXECUTE load ({period_id}, 7, 1001, 0)"),
            format!("EXPLAIN ANALYZE SELECT * FROM weekboard.standings WHERE {one_group}"),
            format!("EXPLAIN ANALYZE SELECT * FROM weekboard.group_stats WHERE {one_group}"),
            format!("EXPLAIN ANALYZE SELECT * FROM weekboard.tallies WHERE {one_group}"),
            "EXPLAIN ANALYZE SELECT * FROM weekboard.ranking_of('weekly', '2026-W52', '42')".to_owned(),
        ] {
            let plan = world.sql(&format!("{statistics} {query}")).await;
            let (_, scan) = plan.split_once(index).unwrap_or_else(|| panic!("{query}: {plan}"));
            let condition = scan.split(",  ").find(|line| line.contains("Index Cond")).unwrap();
            assert!(condition.contains("period_id =") && condition.contains(group_key), "{query}: {plan}");
            // The plan has a branch for the other kind of period too, which is never run.
            let mut executed = plan.split(",  ").filter(|line| !line.contains("never executed"));
            assert!(!executed.any(|line| line.contains("Seq Scan on scores")), "{query}: {plan}");
        }
    }
}

/// With one group to a wave, every row's hash is 0, and the planner may take a group for the whole table.
#[tokio::test]
async fn reading_one_group_of_a_wave_looks_up_only_its_own_profiles() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"groups_per_wave": 1})).await;
    app.send((0..10_000).map(|user| xp(user, 1))).await;
    let profiles = "INSERT INTO weekboard.users (user_id, profile) SELECT user_id, '{}' FROM weekboard.scores";
    world.sql(&format!("{profiles}; ANALYZE weekboard.scores, weekboard.users")).await;
    let period_id = world.sql("SELECT id FROM weekboard.board_periods WHERE label = '2026-W52'").await;
    let explain = format!("PREPARE load AS {}; EXPLAIN EXECUTE load ({period_id}, 7, 1001, 0)", load_group());
    let plan = world.sql(&explain).await;
    assert!(plan.contains("Index Cond: (user_id =") && !plan.contains("Seq Scan on users"), "{plan}");
}

/// Last week's groups are {2, 3, 4, 5} and {1}; this week's are {1, 2, 4, 6} and {7, 8}.
async fn two_weeks() -> (World, Instance) {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"total_groups": 2})).await;
    let last_week = [(1, 50), (2, 40), (3, 30), (4, 20), (5, 10)];
    app.send(last_week.map(|(user, amount)| xp_at(user, amount, "2026-12-15T00:00:00Z"))).await;
    app.send([xp(1, 5), event(1, "quest", 20), xp(2, 7), xp(4, 25), xp(6, 3), xp(7, 2), xp(8, 1)]).await;
    (world, app)
}

async fn analyse(world: &World, file: &str, variable: &str) -> String {
    let file = format!("{}/sql/analysts/{file}.sql", env!("CARGO_MANIFEST_DIR"));
    let variables = ["-v", "board=weekly", "-v", "period=2026-W52", "-v", variable, "-v", "ON_ERROR_STOP=1"];
    let rows = world.cli(&[&["psql", "-XqAt", "-F", " ", "-f", &file][..], &variables].concat()).await.ok();
    rows.lines().collect::<Vec<_>>().join(", ")
}

#[tokio::test]
async fn every_query_for_analysts_gives_its_values() {
    let (world, _app) = two_weeks().await;
    let bar = "#".repeat(40);
    for (file, variable, expected) in [
        ("group_ranking", "group=0", "1 1 25, 1 4 25, 3 2 7, 4 6 3"),
        ("user_group", "user=it's; nobody", "0 1 1 25 f, 0 1 4 25 f, 0 3 2 7 f, 0 4 6 3 f"),
        ("group_sizes", "unused=", &format!("2 1 {bar}, 4 1 {bar}")),
        ("top_three", "unused=", "0 1 1 25, 0 1 4 25, 0 3 2 7, 1 1 7 2, 1 2 8 1"),
        ("points_by_kind", "unused=", "xp 6 6 43, quest 1 1 20"),
        ("retention_by_rank", "unused=", "1 2 2 100.0, 2 1 0 0.0, 3 1 1 100.0, 4 1 0 0.0"),
        ("rivals_met_twice", "unused=", "2 4 0 0"),
    ] {
        assert_eq!(analyse(&world, file, variable).await, expected, "{file}");
    }
    let stats = "SELECT group_id, players, total_points, top_points, median_points FROM weekboard.group_stats \
                 WHERE period = '2026-W52' ORDER BY 1";
    assert_eq!(world.sql(stats).await, "0 4 60 25 16, 1 2 3 2 1.5");
}

#[tokio::test]
async fn a_read_only_role_reads_every_view_and_no_table() {
    let (world, _app) = two_weeks().await;
    let role = format!("{}_analyst", world.name);
    Postgres::shared().administer(&format!("CREATE ROLE {role} LOGIN"));
    analyse(&world, "grant_read_only", &format!("role={role}")).await;
    let url = Postgres::shared().url(&world.name, &role);
    let ask = |query: &str| run(Postgres::shared().program("psql").args([&url, "-XAtc", query]), b"");

    let withheld = ["_opted_out", "_period_rules", "user_attributes"];
    let views = world.sql("SELECT viewname FROM pg_views WHERE schemaname = 'weekboard'").await;
    for view in views.split(", ").filter(|view| !withheld.contains(view)) {
        assert_eq!(ask(&format!("SELECT obj_description('weekboard.{view}'::regclass) > ''")).ok(), "t\n");
        ask(&format!("TABLE weekboard.{view}")).ok();
    }
    assert_eq!(ask("SELECT max(points) FROM weekboard.ranking_of('weekly', '2026-W52', '1')").ok(), "25\n");
    let export = world.cli(&["export", "--period", "2026-W52", "--format", "csv", "--database-url", &url]).await;
    assert_eq!(export.ok().lines().count(), 7);
    for name in withheld.into_iter().chain(["scores"]) {
        ask(&format!("TABLE weekboard.{name}")).fails_with("permission denied");
    }
    ask("DELETE FROM weekboard.activity").fails_with("cannot delete from view");
    world
        .sql(&format!(
            "REVOKE ALL ON ALL TABLES IN SCHEMA weekboard FROM {role}; REVOKE ALL ON SCHEMA weekboard FROM {role}"
        ))
        .await;
    Postgres::shared().administer(&format!("DROP ROLE {role}"));
}

#[tokio::test]
async fn a_dump_restores_whole_and_goes_on_counting() {
    let (world, app) = two_weeks().await;
    let (copy, folder) = (World::new().await, tempfile::tempdir().unwrap());
    let (dump, repeated) = (folder.path().join("dump"), xp("김철수", 1));
    app.send([repeated.clone()]).await;
    let program = |name| Postgres::shared().program(name);
    run(program("pg_dump").args(["--format=custom", "--schema=weekboard", &world.url, "--file"]).arg(&dump), b"").ok();
    run(program("pg_restore").args(["--no-owner", "--exit-on-error", "--dbname", &copy.url]).arg(&dump), b"").ok();

    let standings = "SELECT * FROM weekboard.standings ORDER BY period, user_id";
    assert_eq!(copy.sql(standings).await, world.sql(standings).await);
    let restored = copy.instance(&[]).await;
    let receipt = restored.send([repeated, xp("김철수", 2)]).await;
    assert_eq!((&receipt["accepted"], &receipt["duplicates"]), (&json!(1), &json!(1)));
    assert_eq!(restored.ranking("user_id=김철수").await["me"]["points"], 3);
    copy.verify().await;
}

#[tokio::test]
async fn it_shares_a_database_with_another_sqlx_app() {
    let (world, folder) = (World::new().await, tempfile::tempdir().unwrap());
    let migrate_theirs = async |file: &str, statement: &str| {
        std::fs::write(folder.path().join(file), statement).unwrap();
        sqlx::migrate::Migrator::new(folder.path()).await.unwrap().run(&mut world.connect().await).await.unwrap();
    };
    migrate_theirs("0001_events.sql", "CREATE TABLE events (name text)").await;
    let app = world.instance(&[]).await;
    migrate_theirs("0002_scores.sql", "CREATE TABLE scores (name text)").await;
    app.send([xp("a", 1)]).await;
    assert_eq!(
        world.cli(&["migrate"]).await.ok(),
        format!("The schema weekboard is at version {}.\n", schema_version())
    );
    let theirs = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY tablename COLLATE \"C\"";
    assert_eq!(world.sql(theirs).await, "_sqlx_migrations, events, scores");
    assert_eq!(app.top("weekly", "current").await, "1 a 1");
}

#[tokio::test]
async fn instances_that_start_together_migrate_once() {
    let world = World::new().await;
    futures_util::future::join_all((0..3).map(|_| world.instance(&[]))).await;
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.boards").await, "1");
}

/// The schema returns by a renaming, which is too small a change to make the waiting session refresh its caches.
#[tokio::test]
async fn an_instance_sees_a_schema_that_was_installed_while_it_waited_to_migrate() {
    let world = World::new().await;
    world.cli(&["migrate"]).await.ok();
    world.sql("ALTER SCHEMA weekboard RENAME TO aside").await;
    let mut other = world.connect().await;
    let migrate = "BEGIN; SELECT pg_advisory_xact_lock(1466262370, 2); ALTER SCHEMA aside RENAME TO weekboard";
    sqlx::raw_sql(migrate).execute(&mut other).await.unwrap();
    let (app, _) = tokio::join!(world.instance(&[]), async {
        world.until_waiting_for_locks(1).await;
        sqlx::raw_sql("COMMIT").execute(&mut other).await.unwrap()
    });
    app.send([xp("a", 1)]).await;
    assert_eq!(world.sql("SELECT user_id FROM weekboard.standings").await, "a");
}

#[tokio::test]
async fn a_schema_from_a_later_release_is_refused() {
    let world = World::new().await;
    world.cli(&["migrate"]).await.ok();
    world.sql("INSERT INTO weekboard.migrations VALUES (9999, 'later', now(), true, '', 0)").await;
    for command in ["serve", "migrate", "verify"] {
        world.cli(&[command]).await.fails_with("schema version 9999, too new for this binary");
    }
}

#[tokio::test]
async fn a_period_that_opened_under_other_time_zone_rules_keeps_its_bounds_and_meets_its_neighbours() {
    let (world, app) = World::start().await;
    app.send([xp("a", 1)]).await;
    drop(app);
    world.sql("UPDATE weekboard.board_periods SET starts_at = starts_at + '1h', ends_at = ends_at + '1h'").await;
    world.sql("UPDATE weekboard.recorded_rules SET rules = (SELECT rules FROM weekboard._period_rules)").await;
    world.set_time("2026-12-28T00:30:00Z");
    let app = world.instance(&[]).await;
    app.send([xp("a", 10), xp_at("a", 100, "2026-12-21T00:30:00Z")]).await;
    let ranking = app.ranking("user_id=a").await;
    assert_eq!((lines(&ranking).as_str(), &ranking["period"]["ends_at"]), ("1 a 11", &json!("2026-12-28T01:00:00Z")));
    assert_eq!(app.top("weekly", "2026-W51").await, "1 a 100");
    let gaps = "SELECT count(*), bool_and(p.starts_at = b.ends_at) FROM weekboard.periods p \
                JOIN weekboard.periods b ON b.period = p.previous_period";
    assert_eq!(world.sql(gaps).await, "2 t");
    world.verify().await;
}
