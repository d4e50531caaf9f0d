//! Clocks that are wrong, and the test clock. The binary and the database both go by real time here.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::json;

use crate::support::{receiver::*, *};

const YEAR: i64 = 365 * 24 * 60 * 60;
const CLOSING: &str = "[boards.weekly]\nclose_after = 600\nkeep_periods = 3";

async fn until_readiness(app: &Api, status: u16) {
    eventually(&format!("/readyz answers {status}"), async || app.get("/readyz").await.status == status).await;
}

/// A board that closes, with one score, and with nothing left for an instance to do.
async fn in_production() -> World {
    let world = World::new().await;
    world.apply(CLOSING, &[]).await.ok();
    world.cli_reading(&["import", "-"], format!("user_id,amount,occurred_at\nowl,50,{:?}", Utc::now())).await.ok();
    world
}

#[tokio::test]
async fn an_instance_with_a_wrong_clock_writes_nothing_and_recovers_by_itself() {
    for seconds in [YEAR, -YEAR] {
        let (world, clock) = (in_production().await, WrongClock::ahead_by(seconds));
        let before = world.contents().await;
        let served = Served::start(&mut clock.on(world.command(&["serve"])));
        let (app, lesson) = (&served.api, xp_at("fox", 1, &Utc::now().to_rfc3339()));
        assert_eq!(app.get("/readyz").await.problem(503, "WEEKBOARD_MAX_CLOCK_SKEW")["code"], "clock_skew");
        assert_eq!(app.post_events(&lesson).await.problem(503, "clock")["code"], "clock_skew");
        app.call("PATCH", "/v1/boards/weekly", json!({"keep_periods": 2})).await.problem(503, "clock");
        app.call("DELETE", "/v1/users/owl", "").await.problem(503, "clock");
        app.get("/v1/boards/weekly/ranking?user_id=owl").await;
        assert!((app.metric("clock_skew_seconds").await - seconds as f64).abs() < 60.0);
        eventually("it is logged", async || served.log().contains("this instance is unready, and writes nothing"))
            .await;
        assert_eq!(world.contents().await, before);

        clock.set(0);
        until_readiness(app, 200).await;
        assert_eq!(app.send([lesson]).await["accepted"], 1);
        // A jump is seen by the very next request.
        clock.set(seconds);
        app.post_events(xp("fox", 1)).await.problem(503, "clock");
    }
}

#[tokio::test]
async fn a_command_with_a_wrong_clock_names_both_times_and_may_still_read() {
    let (world, clock, file) =
        (in_production().await, WrongClock::ahead_by(YEAR), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, CLOSING.replace('3', "2")).unwrap();
    let (apply, before) = (["boards", "apply", file.path().to_str().unwrap()], world.contents().await);
    for arguments in [&apply[..], &["rebuild"], &["import", "-"], &["users", "hide", "owl"], &["migrate"]] {
        let refused = run(&mut clock.on(world.command(arguments)), b"user_id\nfox");
        let times = refused.stderr.split([' ', ',']).filter_map(|word| word.parse::<DateTime<Utc>>().ok());
        let [own, database] = Vec::from_iter(times)[..] else { panic!("{arguments:?}: {refused:?}") };
        assert_eq!((own - database + TimeDelta::minutes(1)).num_days(), 365);
        refused.fails_with("WEEKBOARD_MAX_CLOCK_SKEW");
    }
    run(&mut clock.on(world.command(&["verify"])), b"").ok();
    assert_eq!(world.contents().await, before);

    run(clock.on(world.command(&["users", "hide", "owl"])).env("WEEKBOARD_MAX_CLOCK_SKEW", "0"), b"").ok();
    assert_eq!(world.sql("SELECT hidden FROM weekboard.user_profiles").await, "t");
}

#[tokio::test]
async fn within_the_limit_it_warns_and_a_close_waits_for_both_clocks() {
    let (world, clock) = (World::new().await, WrongClock::ahead_by(0));
    world.cli(&["clock", "enable"]).await.ok();
    world.cli(&["clock", "advance", "--to", "2040-01-08T12:00:00Z"]).await.ok();
    world.apply("[boards.weekly]\nclose_after = 0\n[boards.brief]\nkeep_periods = 1", &[]).await.ok();
    let served = Served::start(clock.on(world.command(&["serve"])).env("WEEKBOARD_MAX_CLOCK_SKEW", "7200"));
    let app = &served.api;
    app.send([xp("owl", 1)]).await;
    app.call("PUT", "/v1/clock", json!({"now": "2040-01-08T23:30:00Z"})).await.ok();
    clock.set(3_600);
    eventually("it warns", async || served.log().contains("this clock differs from the database's")).await;
    assert_eq!(app.ranking("user_id=owl").await["period"]["label"], "2040-W02");

    // A command that is as far ahead does all the background work that it finds before it ends.
    let import = ["import", "-", "--period", "current", "--max-clock-skew", "7200"];
    run(&mut clock.on(world.command(&import)), b"user_id\nfox").ok();
    let first_week = "SELECT board, results_version FROM weekboard.periods WHERE period = '2040-W01' ORDER BY 1";
    assert_eq!(world.sql(first_week).await, "brief null, weekly null");
    world.cli(&["clock", "advance", "32m"]).await.ok();
    assert_eq!(world.sql(first_week).await, "weekly 1");
}

#[tokio::test]
async fn the_test_clock_moves_every_instance_and_leaves_tokens_and_signatures_in_real_time() {
    let (world, receiver) = (World::new().await, Receiver::answering(200).await);
    let serve =
        || Served::start(world.command(&["serve"]).args(receiver.flags()).env("WEEKBOARD_JWT_SECRET", JWT_SECRET));
    let (one, two) = (serve(), serve());
    world.cli(&["clock", "advance", "7d"]).await.fails_with("`weekboard clock enable`");
    assert!(world.cli(&["clock", "enable"]).await.ok().ends_with("The test clock is 0s ahead.\n"));
    let moved = one.api.call("PUT", "/v1/clock", json!({"now": "2040-01-08T12:00:00Z"})).await.ok();
    assert!(moved["test_clock"] == true && moved["now"].as_str().unwrap().starts_with("2040-01-08T12:0"), "{moved}");
    one.api.put_board("weekly", json!({"close_after": 600})).await;
    one.api.send([xp("owl", 5)]).await;
    let player = two.api.with(&token("owl", &(Utc::now() + TimeDelta::hours(1)).to_rfc3339()));
    eventually("the other instance follows", async || player.ranking("").await["period"]["label"] == "2040-W01").await;

    assert!(world.cli(&["clock", "advance", "12h 10m"]).await.ok().starts_with("It is Monday 2040-01-09T00:1"));
    assert_eq!(receiver.message(0).await.verified()["data"]["period"]["label"], "2040-W01");
    assert!(world.cli(&["export", "--period", "previous", "--final"]).await.ok().contains("owl"));
    eventually("the log shows the offset", async || two.log().contains("this database has a test clock")).await;

    one.api.call("PUT", "/v1/clock", json!({"now": "2040-01-01T00:00:00Z"})).await.problem(409, "never goes back");
    one.api.call("PUT", "/v1/clock", json!({"now": "9999-01-01T00:00:00Z"})).await.problem(422, "100 years");
    player.call("PUT", "/v1/clock", json!({"now": "2041-01-01T00:00:00Z"})).await.problem(403, "admin key");
    world.cli(&["clock", "advance", "1 month"]).await.fails_with("like 7d");
    let audited = "SELECT actor, action FROM weekboard.audit_log WHERE subject = '(clock)' ORDER BY id";
    assert_eq!(world.sql(audited).await, "cli clock.enabled, admin clock.advanced, cli clock.advanced");
}

#[tokio::test]
async fn a_database_with_events_gets_no_test_clock() {
    let (world, app) = World::start().await;
    app.send([xp("owl", 1)]).await;
    world.cli(&["clock", "enable"]).await.fails_with("has events");
    app.call("POST", "/v1/clock", "").await.problem(409, "has events");
    app.call("PUT", "/v1/clock", json!({"now": "2040-01-01T00:00:00Z"})).await.problem(409, "no test clock");
    assert_eq!(app.get("/v1/clock").await.ok(), json!({"now": NOW, "test_clock": false, "offset_seconds": 0}));
}
