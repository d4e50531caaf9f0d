use rustix::process::Signal;
use serde_json::json;

use super::{receiver::*, *};

async fn until_deliveries(world: &World, columns: &str, expected: &str) {
    let query = format!("SELECT {columns} FROM weekboard.webhook_deliveries ORDER BY period, results_version");
    eventually(&format!("{columns} are {expected}"), async || world.sql(&query).await == expected).await;
}

/// Columns that end with whether the next attempt is due between so many seconds after the last.
fn retrying_in(least: f64, most: f64) -> String {
    let wait = "extract(epoch FROM next_attempt_at - last_attempt_at)";
    format!("state, attempts, last_status, {wait} >= {least} AND {wait} < {most}")
}

#[tokio::test]
async fn a_close_and_a_reopening_each_send_a_signed_message() {
    let receiver = Receiver::answering(204).await;
    let (world, app) = owl_and_fox(&receiver.flags()).await;
    let _other = world.instance(&receiver.flags()).await;
    settle_at(&world, &app, CLOSES_AT).await;
    let first = receiver.message(0).await;
    let data = json!({"board": "weekly", "period": period(&app, "weekly", WEEK).await, "results_version": 1, "closed_at": CLOSES_AT});
    assert_eq!(first.verified(), json!({"type": "period.closed", "timestamp": CLOSES_AT, "data": data}));
    assert_eq!(first.headers["content-type"], "application/json");
    assert_eq!(first.headers["user-agent"], concat!("weekboard/", env!("CARGO_PKG_VERSION")));
    assert!(!first.is_signed_with(NEXT_SECRET));

    app.job("weekly", "rebuilds", range(WEEK, WEEK)).await;
    app.job("weekly", "rebuilds", reopening(WEEK, WEEK)).await;
    let second = receiver.message(1).await;
    assert_eq!(second.verified()["data"]["results_version"], 2);
    assert_ne!(first.id(), second.id());
    let expected = format!("{} delivered 1 204, {} delivered 1 204", first.id(), second.id());
    until_deliveries(&world, "webhook_id, state, attempts, last_status", &expected).await;
    assert_eq!(receiver.messages().len(), 2);
}

#[tokio::test]
async fn empty_periods_send_one_and_those_from_before_the_setting_send_none() {
    let (receiver, world) = (Receiver::answering(200).await, World::new().await);
    let app = world.instance(&receiver.flags()).await;
    app.send([xp_at("owl", 1, "2026-12-15T00:00:00Z")]).await;
    app.put_board("weekly", json!({"close_after": 600})).await;
    app.settle().await;
    app.job("weekly", "rebuilds", reopening("2026-W51", "2026-W51")).await;
    settle_at(&world, &app, "2027-01-12T00:00:00Z").await;
    until_deliveries(&world, "period, state", "2026-W52 delivered, 2026-W53 delivered, 2027-W01 delivered").await;
}

#[tokio::test]
async fn failures_and_redirects_are_retried_under_the_same_id() {
    let receiver = Receiver::answering(500).await;
    let (world, app) = owl_and_fox(&receiver.flags()).await;
    settle_at(&world, &app, CLOSES_AT).await;
    until_deliveries(&world, &retrying_in(4.0, 5.0), "pending 1 500 t").await;
    eventually("the message is counted", async || app.metric("webhooks_pending").await == 1.0).await;
    receiver.answer(307);
    world.set_time("2026-12-28T00:10:05Z");
    until_deliveries(&world, &retrying_in(16.0, 20.0), "pending 2 307 t").await;
    receiver.answer(200);
    world.set_time("2026-12-28T00:10:25Z");
    until_deliveries(&world, "state, attempts", "delivered 3").await;

    let messages = receiver.messages();
    assert_eq!(messages.len(), 3);
    for message in &messages {
        assert_eq!(
            (&*message.path, message.id(), message.verified()),
            ("/hook", messages[0].id(), messages[0].verified())
        );
    }
    let attempts = async |outcome| app.metric(&format!("webhook_attempts_total{{outcome=\"{outcome}\"}}")).await;
    eventually("the metrics agree", async || {
        [attempts("failed").await, attempts("delivered").await, app.metric("webhooks_pending").await] == [2.0, 1.0, 0.0]
    })
    .await;
}

#[tokio::test]
async fn retries_end_after_three_days_and_an_operator_can_send_again() {
    let receiver = Receiver::answering(503).await;
    let (world, app) = owl_and_fox(&receiver.flags()).await;
    settle_at(&world, &app, CLOSES_AT).await;
    until_deliveries(&world, &retrying_in(4.0, 5.0), "pending 1 503 t").await;
    world.set_time("2026-12-30T23:00:00Z");
    until_deliveries(&world, &retrying_in(16.0, 20.0), "pending 2 503 t").await;
    world.set_time("2026-12-31T00:11:00Z");
    until_deliveries(&world, "state", "failed").await;

    receiver.answer(200);
    let id = receiver.message(0).await.id().to_owned();
    let listed = world.cli(&["webhooks"]).await.ok();
    assert!(listed.contains(&id) && listed.contains("failed"), "{listed}");
    let path = format!("/v1/webhooks/{id}/retries");
    assert_eq!(app.with(SERVER_KEY).call("POST", &path, "").await.status, 403);
    assert_eq!(app.call("POST", "/v1/webhooks/unknown/retries", "").await.status, 404);
    assert_eq!(app.call("POST", &path, "").await.status, 202);
    until_deliveries(&world, "state", "delivered").await;
    assert_eq!(receiver.messages().last().unwrap().id(), id);
}

#[tokio::test]
async fn a_receiver_that_hangs_holds_up_nothing() {
    let receiver = Receiver::answering(HANG).await;
    let (world, app) = owl_and_fox(&receiver.flags()).await;
    settle_at(&world, &app, CLOSES_AT).await;
    receiver.message(0).await;
    app.send([xp_at("fox", 100, SUNDAY)]).await;
    app.job("weekly", "rebuilds", reopening(WEEK, WEEK)).await;
    assert_final(&world, &app, "1 fox 140, 2 owl 50", 2).await;
    receiver.answer(200);
    // On a slow machine an attempt has timed out by now, and its retry waits for the clock.
    world.set_time("2026-12-28T00:11:00Z");
    until_deliveries(&world, "results_version, state", "1 delivered, 2 delivered").await;
}

#[tokio::test]
async fn a_message_outlives_the_process_that_was_killed_while_sending_it() {
    let (receiver, world) = (Receiver::answering(HANG).await, World::new().await);
    // The binary reads the system's clock, so the board is set up in the last hour, which it then closes.
    let now = chrono::Utc::now();
    world.set_time(&(now - chrono::TimeDelta::hours(1)).to_rfc3339());
    let app = world.instance(&[]).await;
    app.put_board("hourly", json!({"window": "hour", "close_after": 0})).await;
    app.send([xp("owl", 1)]).await;
    app.server.stop().await;

    let mut served = Served::start(
        world.command(&["serve"]).env("WEEKBOARD_WEBHOOK_URL", &receiver.url).env("WEEKBOARD_WEBHOOK_SECRET", SECRET),
    );
    let first = receiver.message(0).await;
    served.signal(Signal::KILL);
    eventually("the process is gone", async || served.exit().is_some()).await;
    receiver.answer(200);
    world.set_time(&(chrono::Utc::now() + chrono::TimeDelta::seconds(21)).to_rfc3339());
    let _heir = world.instance(&receiver.flags()).await;
    let state = format!("SELECT state FROM weekboard.webhook_deliveries WHERE webhook_id = '{}'", first.id());
    eventually("the message is delivered", async || world.sql(&state).await == "delivered").await;
    let attempts: Vec<_> =
        receiver.messages().iter().filter(|message| message.id() == first.id()).map(Message::verified).collect();
    assert_eq!(attempts, [first.verified(), first.verified()]);

    let before = receiver.messages().len();
    world.cli(&["webhooks", "resend", first.id()]).await.ok();
    world.set_time(&(chrono::Utc::now() + chrono::TimeDelta::seconds(21)).to_rfc3339());
    eventually("it is sent again", async || {
        receiver.messages()[before..].iter().any(|message| message.id() == first.id())
    })
    .await;
}

#[tokio::test]
async fn during_a_rotation_either_secret_verifies() {
    let receiver = Receiver::answering(200).await;
    let both = format!("{NEXT_SECRET},{SECRET}");
    let (world, app) = owl_and_fox(&["--webhook-url", &receiver.url, "--webhook-secret", &both]).await;
    settle_at(&world, &app, CLOSES_AT).await;
    let message = receiver.message(0).await;
    assert!(message.is_signed_with(SECRET) && message.is_signed_with(NEXT_SECRET));
}

#[tokio::test]
async fn a_bad_setting_stops_the_start_without_showing_the_secret() {
    let (receiver, world) = (Receiver::answering(200).await, World::new().await);
    for (flags, cause) in [
        (&["--webhook-url", &receiver.url][..], "secret"),
        (&["--webhook-url", "not a url", "--webhook-secret", SECRET], "url"),
        (&["--webhook-url", &receiver.url, "--webhook-secret", "whsec_!hunter2!"], "secret"),
        (&["--webhook-url", &receiver.url, "--webhook-secret", "whsec_"], "secret"),
    ] {
        let Err(error) = world.try_instance(flags).await else { panic!("{flags:?} started") };
        let error = format!("{error:#}").to_lowercase();
        assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn weeks_outside_the_season_get_no_message() {
    let (world, app) = World::start().await;
    let season = json!({"close_after": 600, "starts_at": "2026-12-30T00:00:00Z", "ends_at": "2027-01-11T00:00:00Z"});
    app.put_board("season", season).await;
    settle_at(&world, &app, "2027-02-01T00:10:00Z").await;
    assert_eq!(world.sql("SELECT period FROM weekboard.webhook_deliveries ORDER BY 1").await, "2026-W53, 2027-W01");
}

#[tokio::test]
async fn a_receiver_can_ask_for_a_longer_wait_or_for_no_retry() {
    let receiver = Receiver::answering(429).await;
    let (world, app) = owl_and_fox(&receiver.flags()).await;
    settle_at(&world, &app, CLOSES_AT).await;
    until_deliveries(&world, &retrying_in(RETRY_AFTER + 0.001, RETRY_AFTER * 1.21), "pending 1 429 t").await;
    receiver.answer(410);
    world.set_time("2026-12-28T01:00:00Z");
    until_deliveries(&world, "state, attempts, last_status", "failed 2 410").await;
    receiver.answer(200);
    app.call("POST", &format!("/v1/webhooks/{}/retries", receiver.message(0).await.id()), "").await.ok();
    until_deliveries(&world, "state, attempts", "delivered 3").await;
}

#[tokio::test]
async fn a_short_secret_is_warned_of() {
    let (receiver, world) = (Receiver::answering(200).await, World::new().await);
    for (secret, is_short) in [("whsec_AA==", true), (SECRET, false)] {
        let served =
            Served::start(&mut world.command(&["serve", "--webhook-url", &receiver.url, "--webhook-secret", secret]));
        assert_eq!(
            served.log().contains("WEEKBOARD_WEBHOOK_SECRET has fewer than 24 bytes"),
            is_short,
            "{}",
            served.log()
        );
        assert!(!served.log().contains(secret));
    }
}

#[tokio::test]
async fn a_close_that_a_failover_took_back_can_be_told_from_the_next() {
    let (receiver, world, mut primary) = (Receiver::answering(200).await, World::new().await, Node::start().await);
    let proxy = Proxy::start(primary.socket()).await;
    let app = world
        .instance(&[&["--database-url", &proxy.url("postgres", "weekboard")], &receiver.flags()[..]].concat())
        .await;
    app.put_board("weekly", json!({"close_after": 600})).await;
    app.send([xp("owl", 50), xp("fox", 40)]).await;
    let standby = primary.standby().await;
    standby.fall_behind(&primary).await;
    app.send([xp("fox", 20)]).await;
    settle_at(&world, &app, CLOSES_AT).await;
    let first = receiver.message(0).await;
    assert_eq!(app.top("weekly", WEEK).await, "1 fox 60, 2 owl 50");

    world.set_time("2026-12-28T00:10:01Z");
    primary.hand_over(&standby, &proxy).await;
    let second = receiver.message(1).await;
    let [was, is] = [&first, &second].map(|message| message.verified()["data"].clone());
    assert_ne!(first.id(), second.id());
    assert_eq!((&was["results_version"], &is["results_version"]), (&json!(1), &json!(1)));
    assert_eq!((&was["closed_at"], &is["closed_at"]), (&json!(CLOSES_AT), &json!("2026-12-28T00:10:01Z")));
    app.settle().await;
    assert_eq!(app.top("weekly", WEEK).await, "1 owl 50, 2 fox 40");
}
