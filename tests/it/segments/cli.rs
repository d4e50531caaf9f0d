use super::*;

fn example(name: &str) -> String {
    format!("{}/examples/boards/{name}.toml", env!("CARGO_MANIFEST_DIR"))
}

async fn cli(world: &World, words: &str) -> String {
    world.cli(&Vec::from_iter(words.split(' '))).await.ok()
}

/// On a Wednesday of a test clock, with these examples applied and no server.
async fn with_examples(names: &[&str]) -> World {
    let world = World::new().await;
    cli(&world, "clock enable").await;
    cli(&world, "clock advance --to 2040-01-04T12:00:00Z").await;
    for name in names {
        world.cli(&["boards", "apply", &example(name)]).await.ok();
    }
    world
}

async fn import(world: &World, rows: &str) -> Output {
    world.cli_reading(&["import", "-", "--period", "current"], format!("user_id,amount\n{rows}")).await
}

#[tokio::test]
async fn the_example_leagues_replace_the_default_board() {
    let world = with_examples(&["leagues"]).await;
    import(&world, "owl,19").await.ok();
    assert_eq!(world.sql("SELECT board, league, outcome FROM weekboard.standings").await, "weekly bronze stays");
    let leagues: Value = serde_json::from_str(&cli(&world, "boards leagues weekly").await).unwrap();
    assert_eq!(leagues["leagues"][0], json!({"name": "bronze", "promote": 15, "demote": 0, "promote_min": 20}));
}

#[tokio::test]
async fn leagues_by_region_and_classrooms_work_without_a_server() {
    let world = with_examples(&["leagues-by-region", "classrooms"]).await;
    let users = [("ant", "kr", "4b"), ("bat", "kr", "5a"), ("cat", "kr", "4b"), ("dog", "jp", "4b")];
    let items =
        users.map(|(user, region, class)| json!({"user_id": user, "attributes": {"region": region, "class": class}}));
    world.cli_reading(&["users", "profiles", "-"], json!(items).to_string()).await.ok();
    import(&world, "ant,30\nbat,20\ncat,10\ndog,5").await.ok();
    assert_eq!(groups(&world, "2040-W01").await, "kr ant bat cat, jp dog");
    let class = async || cli(&world, "ranking --board classrooms --segment 4b --format csv").await;
    assert_eq!(class().await, "rank,user_id,points\n1,ant,30\n2,cat,10\n3,dog,5\n");

    cli(&world, r#"users attributes cat {"region":"jp","class":"5a"}"#).await;
    world.cli(&["users", "attributes", "cat", "region=jp"]).await.fails_with("not valid JSON");
    assert_eq!(cli(&world, "users opt-out dog --board classrooms").await, "Out of classrooms.\n");
    assert_eq!(class().await, "rank,user_id,points\n1,ant,30\n");
    assert!(
        cli(&world, "ranking --board classrooms --user dog").await.contains("segment 4b, group 0, 1 player, opted out")
    );
    cli(&world, "users opt-in dog --board classrooms").await;
    assert!(cli(&world, "export --format csv").await.ends_with("weekly,2040-W01,1,2,dog,5,bronze,stays,jp\n"));
    world.verify().await;

    let role = format!("{}_analyst", world.name);
    Postgres::shared().administer(&format!("CREATE ROLE {role} LOGIN"));
    world.psql(&format!("\\set role {role}\n{}", include_str!("../../../sql/analysts/grant_read_only.sql")));
    let url = Postgres::shared().url(&world.name, &role);
    let as_analyst = |script: &str| {
        let mut psql = Postgres::shared().program("psql");
        psql.args([&url, "-XqAt", "-v", "ON_ERROR_STOP=1", "-v", "board=weekly", "-v", "period=2040-W01"]);
        run(&mut psql, script.as_bytes())
    };
    let compared = as_analyst(include_str!("../../../sql/analysts/segments_compared.sql")).ok();
    assert_eq!(compared, "jp|2|1|2.0|7.5|10|0|0\nkr|2|1|2.0|25|30|1|0\n");
    as_analyst("TABLE weekboard.user_attributes").fails_with("permission denied");
    world.cli(&["export", "--board", "classrooms", "--database-url", &url]).await.ok();
    drop(world);
    Postgres::shared().administer(&format!("DROP ROLE {role}"));
}

#[tokio::test]
async fn capped_practice_rewards_steady_days_and_an_import_says_what_it_cuts() {
    let world = with_examples(&["capped-practice"]).await;
    let dated = "user_id,kind,amount,occurred_at\nowl,xp,500,2040-01-02T20:00:00+09:00\nowl,xp,50,2040-01-03T03:59:00+09:00\n\
                 fox,xp,100,2040-01-02T20:00:00+09:00\nfox,xp,100,2040-01-03T04:00:00+09:00\n";
    let reviews = "owl,review,1,2040-01-02T20:00:00+09:00\n".repeat(4);
    let imported = world.cli_reading(&["import", "-", "--period", "current"], format!("{dated}{reviews}")).await;
    assert!(!imported.stderr.contains("daily_cap"), "{imported:?}");
    assert_eq!(
        cli(&world, "ranking --board practice --user owl --format csv").await,
        "rank,user_id,points\n1,fox,200\n2,owl,115\n"
    );

    let undated = import(&world, "ant,60\nant,41\nbat,100\ncat,700").await;
    assert!(
        undated.stderr.contains(r#"the daily_cap of 100 for "xp" on practice cuts those of 2 users"#),
        "{undated:?}"
    );
    assert!(!import(&world, "dog,100").await.stderr.contains("daily_cap"));
    world.verify().await;
}
