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
