use serde_json::json;

use super::SCHEMA_11;
use crate::support::*;

const CLOSES_AT: &str = "2025-03-31T00:10:00Z";

async fn leagues_of(app: &Api, users: &[&str]) -> String {
    let mut names = Vec::new();
    for user in users {
        let ranking = app.get(&format!("/v1/boards/league/ranking?user_id={user}")).await.ok();
        names.push(ranking["league"]["name"].as_str().unwrap().to_owned());
    }
    names.dedup();
    names.join(" ")
}

async fn standings(world: &World, board: &str, period: &str) -> String {
    let columns = "SELECT group_id, league, user_id, points FROM weekboard.standings";
    world.sql(&format!("{columns} WHERE board = '{board}' AND period = '{period}' ORDER BY group_id, rank")).await
}

#[tokio::test]
async fn schema_11_gives_the_answers_of_its_release() {
    let (world, app) = SCHEMA_11.upgraded().await;
    SCHEMA_11.assert_released_answers(&world, &app).await;
    world.verify().await;
}

#[tokio::test]
async fn an_analysts_role_and_a_view_on_ours_go_on_working() {
    let world = SCHEMA_11.restored().await;
    let role = format!("{}_analyst", world.name);
    Postgres::shared().administer(&format!("CREATE ROLE {role} LOGIN"));
    // The grants as that release documented them, and a customer's view on each of ours.
    let views = "standings group_stats periods tallies activity dead_letters webhook_deliveries user_profiles \
                 erased_users audit_log _places _ranks";
    let columns = "board, period, group_id, rank, user_id, points, own_points, carried_points, league, outcome";
    let mut queries = vec![format!("SELECT {columns} FROM weekboard.ranking_of('league', '2025-W13', 'ada')")];
    for view in views.split(' ') {
        let own = format!("CREATE VIEW own_{view} AS TABLE weekboard.{view}");
        world.sql(&format!("{own}; GRANT SELECT ON weekboard.{view}, own_{view} TO {role}")).await;
        queries.push(format!("SELECT count(*) > 0 FROM weekboard.{view}"));
    }
    world.sql(&format!("GRANT USAGE ON SCHEMA weekboard TO {role}")).await;
    queries.push("SELECT * FROM own_standings WHERE board = 'league' ORDER BY period, user_id".to_owned());
    let url = Postgres::shared().url(&world.name, &role);
    let ask = || {
        let mut psql = Postgres::shared().program("psql");
        run(psql.args([&url, "-XAt", "-v", "ON_ERROR_STOP=1"]), queries.join(";").as_bytes()).ok()
    };
    let before = ask();
    world.cli(&["migrate"]).await.ok();
    assert!(before.contains("overtaker"));
    assert_eq!(ask(), before);
}

#[tokio::test]
async fn the_week_in_its_grace_closes_and_moves_its_early_players() {
    let (world, app) = SCHEMA_11.upgraded().await;
    world.set_time(CLOSES_AT);
    app.settle().await;
    let expected = "0 silver leader 15, 0 silver returner 7, 0 silver placed-early 5, 1 bronze overtaken 12, \
                    2 gold ada 20, 3 silver overtaker 9, 3 silver Åke 4";
    assert_eq!(standings(&world, "league", "2025-W14").await, expected);
    world.verify().await;
}

#[tokio::test]
async fn everybody_gets_the_league_that_the_release_would_have_given() {
    let (world, app) = SCHEMA_11.upgraded().await;
    world.set_time(CLOSES_AT);
    app.settle().await;
    for (league, users) in [
        ("gold", &["sleeper", "placed-pending", "heir", "guest-idle", "placed-used", "Zoë", "김철수"][..]),
        ("silver", &["voided-final", "voided-open", "hidden-later", "joiner", "bo", "42"]),
        ("bronze", &["hidden-at-close", "erased", "guest-midweek", "newcomer"]),
    ] {
        assert_eq!(leagues_of(&app, users).await, league);
        app.send(users.iter().map(|user| xp(user, 1))).await;
        assert_eq!(leagues_of(&app, users).await, league);
    }
    world.verify().await;
}

#[tokio::test]
async fn an_old_seat_has_no_reason_and_a_dropped_one_is_idle_from_the_upgrade() {
    let (world, app) = SCHEMA_11.upgraded().await;
    let league = async |user: &str| {
        let league = &app.get(&format!("/v1/boards/league/ranking?user_id={user}")).await.ok()["league"];
        json!([league["name"], league["reason"]])
    };
    assert_eq!(league("ada").await, json!(["gold", null]));
    app.call("PATCH", "/v1/boards/league", json!({"demote_idle": 4})).await.ok();
    // The migration goes by the database's clock.
    for (weeks, expected) in [(3, ["gold", "stayed"]), (6, ["silver", "idle"])] {
        world.set_time(&(chrono::Utc::now() + chrono::TimeDelta::weeks(weeks)).to_rfc3339());
        app.settle().await;
        assert_eq!(league("sleeper").await, json!(expected));
    }
}

#[tokio::test]
async fn scores_without_a_seat_get_one_and_a_final_week_stays_as_it_was() {
    let (world, app) = SCHEMA_11.upgraded().await;
    SCHEMA_11.assert_released_answers(&world, &app).await;
    let as_closed = standings(&world, "strays", "2025-W12").await;
    let me = async |user: &str, period: &str| {
        let ranking = app.get(&format!("/v1/boards/strays/ranking?user_id={user}&period={period}")).await.ok();
        format!("{} {} {}", ranking["league"]["name"], ranking["me"]["rank"], ranking["me"]["points"])
    };
    assert_eq!(me("stray-open", "2025-W13").await, r#""bronze" 2 35"#);
    assert_eq!(me("stray-final", "2025-W12").await, r#""bronze" null 25"#);
    app.job("strays", "rebuilds", json!({"from": "2025-W12", "to": "2025-W12"})).await;
    assert_eq!(standings(&world, "strays", "2025-W12").await, as_closed);

    app.job("strays", "rebuilds", json!({"from": "2025-W12", "to": "2025-W12", "reopen": true})).await;
    assert!(standings(&world, "strays", "2025-W12").await.contains("stray-final 25"));
}

#[tokio::test]
async fn a_rebuild_that_comes_before_the_mending_leaves_a_final_week_as_it_was() {
    let (world, app) = SCHEMA_11.upgraded().await;
    let as_closed = standings(&world, "strays", "2025-W12").await;
    let unseat = "UPDATE weekboard.scores SET excluded = false, first_group = NULL, league = NULL, board_id = NULL, \
                  placed_version = NULL WHERE user_id = 'stray-final' AND label = '2025-W12' AND league IS NOT NULL";
    world.sql(unseat).await;
    app.job("strays", "rebuilds", json!({"from": "2025-W12", "to": "2025-W12"})).await;
    assert_eq!(standings(&world, "strays", "2025-W12").await, as_closed);
    world.verify().await;
}

#[tokio::test]
async fn a_merge_fills_a_seat_that_a_void_had_emptied() {
    let (world, app) = SCHEMA_11.upgraded().await;
    app.send([xp("late-guest", 8)]).await;
    app.call("POST", "/v1/users/voided-current/merges", json!({"from": "late-guest"})).await.ok();
    assert!(standings(&world, "league", "2025-W14").await.contains("voided-current 8"));
}
