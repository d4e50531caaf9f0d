//! The ready-made queries about leagues, as the read-only role runs them.

use super::*;

#[tokio::test]
async fn the_read_only_role_counts_players_flow_and_retention() {
    for settings in both_kinds() {
        let (world, app) = start(settings).await;
        play(&app, "b", &TEN).await;
        play_in(&app, "silver", "s", &[9, 8, 7, 6]).await;
        settle_at(&world, &app, CLOSES_AT).await;
        app.send([xp("b0", 5), xp("b1", 4), xp("b5", 3), xp("s0", 2), xp("s1", 1), xp("newcomer", 8)]).await;

        let role = format!("{}_analyst", world.name);
        Postgres::shared().administer(&format!("CREATE ROLE {role} LOGIN"));
        let psql = |url: &str, arguments: &[&str]| {
            let mut psql = Postgres::shared().program("psql");
            psql.args([url, "-XqAt", "-F", " ", "-v", "ON_ERROR_STOP=1", "-v", &format!("role={role}")]);
            psql.args(["-v", "board=weekly", "-v", "period=2026-W53"]).args(arguments);
            Vec::from_iter(run(&mut psql, b"").ok().lines()).join(", ")
        };
        let file = |name: &str| format!("{}/sql/analysts/{name}.sql", env!("CARGO_MANIFEST_DIR"));
        psql(&world.url, &["-f", &file("grant_read_only")]);

        let url = Postgres::shared().url(&world.name, &role);
        for (name, expected) in [
            ("league_players", "silver 3 1 1 0 4, bronze 2 1 1 0 5.5, gold 1 1 0 0 2"),
            (
                "league_flow",
                "(absent) bronze 1, bronze (absent) 7, bronze bronze 1, bronze silver 2, \
                 silver (absent) 2, silver gold 1, silver silver 1",
            ),
            (
                "retention_by_outcome",
                "bronze promoted 3 2 66.7, bronze stays 7 1 14.3, \
                 silver demoted 1 0 0.0, silver promoted 1 1 100.0, silver stays 2 1 50.0",
            ),
            ("group_sizes", &["1", "2", "3"].map(|players| format!("{players} 1 {}", "#".repeat(40))).join(", ")),
        ] {
            assert_eq!(psql(&url, &["-f", &file(name)]), expected, "{name}");
        }
        let rivals = "SELECT user_id, league, outcome FROM weekboard.ranking_of('weekly', '2026-W53', 'b1')";
        assert_eq!(psql(&url, &["-c", rivals]), "b0 silver promoted, b1 silver stays, s1 silver stays");

        drop(app);
        // The grants go with the database, which frees the role.
        drop(world);
        Postgres::shared().administer(&format!("DROP ROLE {role}"));
    }
}

#[tokio::test]
async fn the_winners_to_review_stand_out_from_their_league_and_their_own_past() {
    let (world, app) = start(leagues_in_waves()).await;
    app.send([xp("s0", 900), xp("s10", 20)]).await;
    settle_at(&world, &app, CLOSES_AT).await;
    // Each group of ten has its first player far ahead, but for the last.
    let points =
        Vec::from_iter((0..40).map(|user| if user % 10 == 0 && user < 30 { 1_000 + user } else { 50 - user % 10 }));
    place(&app, "silver", (0..40).map(|user| format!("s{user}"))).await;
    for (user, points) in points.into_iter().enumerate() {
        app.send([xp(format!("s{user}"), points)]).await;
    }
    play_in(&app, "gold", "g", &[5_000, 4_000, 3_000]).await;
    let query = include_str!("../../../sql/analysts/winners_to_review.sql");
    let found = world.psql(&format!("\\set board weekly\n\\set period 2026-W53\n{query}"));
    assert_eq!(found, "s20|silver|2|1|1020|49|\ns10|silver|1|1|1010|49|20\n");
}
