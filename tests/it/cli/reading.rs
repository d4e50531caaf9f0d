use serde_json::Value;

use crate::support::*;

#[tokio::test]
async fn http_the_command_line_and_sql_give_the_same_ranking() {
    let (world, app) = World::start().await;
    let scores = [("김철수", 9), ("=1+1", 9), ("-7", 4), ("a,\"b\"", 0)];
    app.send(scores.map(|(user, amount)| xp_at(user, amount, "2025-01-01T00:00:00Z"))).await;
    let cli = async |words: &str| world.cli(&Vec::from_iter(words.split(' ').chain(["--period", "2025-W01"]))).await;

    let ranking = app.ranking("user_id=-7&period=2025-W01").await;
    assert_eq!(serde_json::from_str::<Value>(&cli("ranking --user -7 --format json").await.ok()).unwrap(), ranking);
    let in_sql = "SELECT rank, user_id, points FROM weekboard.ranking_of('weekly', '2025-W01', '-7')";
    assert_eq!(world.sql(in_sql).await, lines(&ranking));
    assert_eq!(
        cli("ranking --user -7 --limit 2").await.ok(),
        "weekly 2025-W01, group 0 of 1, 4 players\n\n\
         rank  user_id  points\n   1  =1+1          9\n   1  김철수        9\n   3  -7            4  <\n"
    );
    assert_eq!(
        cli("ranking --group 0 --format csv").await.ok(),
        "rank,user_id,points\n1,'=1+1,9\n1,김철수,9\n3,'-7,4\n4,\"a,\"\"b\"\"\",0\n"
    );
    for (flag, format) in [("csv", "csv"), ("json", "ndjson")] {
        let over_http =
            app.get(&format!("/v1/boards/weekly/standings?period=2025-W01&max_rank=3&format={format}")).await;
        assert_eq!(cli(&format!("export --max-rank 3 --format {flag}")).await.ok(), over_http.text);
    }
    assert_eq!(cli("export").await.ok().lines().count(), 5);
    cli("ranking --group 1").await.fails_with("has groups 0 to 0");
    cli("export --board monthly").await.fails_with("no board named \"monthly\"");
}

#[test]
fn a_group_is_computed_without_a_database() {
    let group = |label| {
        let arguments = ["group", "42", "--groups", "100", "--database-url", "unused", "--period", label];
        run(weekboard().args(arguments), b"")
    };
    assert_eq!(group("2026-W52").ok(), "78\n");
    group("2025-W53").fails_with("no such period");
}

#[tokio::test]
async fn psql_gets_its_arguments_and_gives_its_exit_code() {
    let world = World::new().await;
    assert_eq!(world.cli(&["psql", "-XAtc", "SELECT weekboard.group_of('42', 'all', 10)"]).await.ok(), "4\n");
    world.cli(&["psql", "-Xc", "SELEKT"]).await.fails_with("syntax error");
}
