//! Background work cannot jam, and a task cannot die unnoticed.

use std::{
    backtrace::Backtrace,
    sync::{Arc, Mutex},
};

use chrono::TimeDelta;
use serde_json::{Value, json};
use weekboard::Clock;

use crate::support::*;

fn doubling(from: &str, to: &str) -> Value {
    json!({"from": from, "to": to, "policy": {"type": "linear", "terms": [{"kind": "xp", "weight": 2}]}})
}

#[tokio::test]
async fn a_carry_passes_a_rebuild_on_another_board_and_the_erasure_that_waits_for_it() {
    let (world, one) = World::start().await;
    let two = world.instance(&[]).await;
    one.put_board("daily", json!({"window": "day", "carry_over": 0.5, "kinds": ["lap"]})).await;
    one.send([xp("a", 1)]).await;
    let held = world.hold_scores("2026-W52").await;
    one.order_rebuild("weekly", doubling("current", "current")).await;
    world.until_stalled().await;

    let meanwhile = async {
        two.send([with(xp_at("b", 10, "2026-12-01T00:00:00Z"), json!({"kind": "lap"}))]).await;
        eventually("the carry arrives", async || two.top("daily", "2026-12-02").await == "1 b 5").await;
        drop(held);
    };
    assert_eq!(tokio::join!(one.call("DELETE", "/v1/users/nobody", ""), meanwhile).0.status, 204);
}

#[tokio::test]
async fn the_present_carry_goes_before_a_backlog_which_a_metric_shows() {
    let (_world, app) = World::start().await;
    app.put_board("weekly", json!({"window": "hour", "carry_over": 0.9})).await;
    let long_ago = |step| (time("2000-01-01T00:00:00Z") + TimeDelta::hours(200) * step).to_rfc3339();
    app.send((0..1_000).map(|step| xp_at("old", 1_000, &long_ago(step)))).await;
    app.send([xp_at("recent", 100, "2026-12-25T11:30:00Z")]).await;
    eventually("the carry arrives", async || app.top("weekly", "current").await == "1 recent 90").await;
    assert!(app.metric("carry_backlog_periods").await > 900.0);
}

#[tokio::test]
async fn a_rebuild_brings_carry_to_periods_that_were_found_to_have_none() {
    let (world, app) = World::start().await;
    app.send(["01", "08", "15"].map(|day| xp_at("a", 10, &format!("2026-11-{day}T00:00:00Z")))).await;
    app.settle().await;
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.board_periods WHERE predates_carry").await, "3");
    app.job("weekly", "rebuilds", json!({"from": "2026-W45", "to": "2026-W45", "carry_over": 0.5})).await;
    app.send([xp_at("a", 10, "2026-11-01T00:00:00Z")]).await;
    app.settle().await;
    assert_eq!(app.top("weekly", "2026-W45").await, "1 a 20");
    world.verify().await;
}

/// Makes every change to a score fail with this SQLSTATE.
async fn fail_updates(world: &World, code: &str) {
    let trigger = format!(
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no space left' USING ERRCODE = '{code}'; END $$;
         CREATE TRIGGER fail BEFORE UPDATE ON weekboard.scores FOR EACH ROW EXECUTE FUNCTION fail()"
    );
    world.sql(&trigger).await;
}

#[tokio::test]
async fn a_job_that_keeps_running_out_of_disk_backs_off_shows_why_and_gives_up() {
    let (world, app) = World::start().await;
    app.send([xp("a", 1)]).await;
    fail_updates(&world, "53100").await;
    let path = app.order_rebuild("weekly", doubling("current", "current")).await;
    let mut job = Value::Null;
    eventually("it has failed three times", async || {
        job = app.get(&path).await.ok();
        job["failures"] == 3
    })
    .await;
    assert!(job["state"] == "running" && job["error"].as_str().unwrap().contains("no space left"), "{job}");
    assert_eq!(world.sql("SELECT retry_at > now() + '2s' FROM weekboard.jobs").await, "t");

    eventually("it has given up", async || {
        world.sql("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; UPDATE weekboard.jobs SET retry_at = now()").await;
        job = app.get(&path).await.ok();
        job["state"] == "failed"
    })
    .await;
    assert_eq!((&job["failures"], &job["cancelled"]), (&json!(5), &json!(false)));
    assert_eq!(app.top("weekly", "current").await, "1 a 1");
}

#[tokio::test]
async fn a_job_whose_session_is_ended_shows_why_and_goes_on() {
    let (world, app) = World::start().await;
    app.send([xp("a", 1)]).await;
    let held = world.hold_scores("2026-W52").await;
    let path = app.order_rebuild("weekly", doubling("current", "current")).await;
    world.until_stalled().await;
    // As transaction_timeout does.
    let stalled = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'";
    world.sql(&format!("SELECT pg_terminate_backend(pid) {stalled}")).await;
    eventually("the cause shows", async || app.get(&path).await.text.contains("terminating connection")).await;
    drop(held);
    app.settle().await;
    let job = app.get(&path).await.ok();
    assert_eq!((&job["state"], &job["error"], &job["failures"]), (&json!("done"), &Value::Null, &json!(0)));
    assert_eq!(app.top("weekly", "current").await, "1 a 2");
}

#[tokio::test]
async fn a_cancelled_job_keeps_the_periods_that_were_done_and_changes_no_other() {
    let (world, app) = World::start().await;
    app.send([xp_at("a", 1, "2026-12-15T00:00:00Z"), xp("a", 1)]).await;
    let held = world.hold_scores("2026-W52").await;
    let path = app.order_rebuild("weekly", doubling("2026-W51", "3706-W01")).await;
    world.until_stalled().await;
    for _ in 0..2 {
        let job = app.call("DELETE", &path, "").await.ok();
        assert_eq!(
            (&job["state"], &job["cancelled"], &job["periods_done"]),
            (&json!("failed"), &json!(true), &json!(1))
        );
    }
    drop(held);

    let next = app.job("weekly", "regroups", json!({"period": "current", "total_groups": 1})).await;
    assert_eq!([app.top("weekly", "previous").await, app.top("weekly", "current").await], ["1 a 2", "1 a 1"]);
    app.call("DELETE", &format!("/v1/jobs/{}", next["id"]), "").await.problem(409, "has ended already");
    app.call("DELETE", "/v1/jobs/9", "").await.problem(404, "no job 9");
    assert!(world.cli(&["jobs", "cancel", "1"]).await.ok().starts_with("Cancelled job 1 after 1 of "));
    assert!(world.cli(&["jobs"]).await.ok().contains("it was cancelled"));
}

#[tokio::test]
async fn a_task_that_panics_is_started_again() {
    let (world, victim) = (World::new().await, Arc::new(Mutex::new(None::<&str>)));
    let aimed = victim.clone();
    let clock = Clock::from_fn(move || {
        let hit = aimed.lock().unwrap().take_if(|caller| Backtrace::force_capture().to_string().contains(*caller));
        assert!(hit.is_none(), "the clock is broken");
        time(NOW)
    });
    let app = world.instance_on(clock, &[]).await.unwrap();
    app.put_board("daily", json!({"window": "day", "carry_over": 0.5})).await;
    let panics = async |task: &str| app.metric(&format!("task_panics_total{{task=\"{task}\"}}")).await;

    for round in 1..=3 {
        *victim.lock().unwrap() = Some("try_commit");
        app.post_events(xp("a", 1)).await.problem(503, "writer");
        eventually("it is counted", async || panics("writer").await == f64::from(round)).await;
    }
    *victim.lock().unwrap() = Some("carry_over");
    eventually("it is counted", async || panics("carry").await == 1.0).await;

    app.send([xp_at("a", 10, "2026-12-24T00:00:00Z")]).await;
    eventually("the carry arrives", async || app.top("daily", "current").await == "1 a 5").await;
    assert_eq!(app.get("/readyz").await.status, 200);
}

#[tokio::test]
async fn idle_work_reads_no_more_for_many_periods() {
    let (world, app) = World::start().await;
    app.put_board("hourly", json!({"window": "hour", "group_size": null, "keep_periods": 100_000})).await;
    for chunk in 0..3_i64 {
        let ago = |hours: i64| (time(NOW) - TimeDelta::hours(chunk * 1_000 + hours)).to_rfc3339();
        app.send((0..1_000).map(|hours| xp_at("a", 1, &ago(hours)))).await;
    }
    app.settle().await;
    drop(app);
    let counts = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'board_periods'";
    let rows_read = async || world.statistic(counts).await;
    world.sql("VACUUM ANALYZE weekboard.board_periods").await;
    let before = rows_read().await;
    let idle = world.instance(&[]).await;
    for _ in 0..10 {
        idle.settle().await;
    }
    drop(idle);
    let read = rows_read().await - before;
    assert!((1..3_000).contains(&read), "ten rounds read {read} rows of periods");
}
