//! Periods that have lost events and can take no more.

use crate::pruning::*;

async fn sealed(world: &World) -> String {
    world.sql("SELECT board, period FROM weekboard.periods WHERE sealed ORDER BY 1, 2").await
}

/// `weekly` never closes, and `final` has closed W49 to W51.
async fn two_boards() -> (World, Instance) {
    let (world, app) = World::start().await;
    app.put_board("final", json!({})).await;
    let weeks =
        [named("w49", "a", 1, 21), named("w50", "a", 2, 15), named("w50 late", "a", 4, 13), named("w51", "a", 8, 7)];
    app.send(weeks).await;
    app.put_board("final", json!({"close_after": 0})).await;
    app.settle().await;
    (world, app)
}

#[tokio::test]
async fn no_job_changes_a_sealed_period() {
    let (world, app) = two_boards().await;
    let before = results(&world).await;
    prune(&app).await;
    assert_eq!(sealed(&world).await, "final 2026-W49, final 2026-W50, weekly 2026-W49");
    for (path, order) in [
        ("weekly/rebuilds", range("2026-W49", "current")),
        ("weekly/rebuilds", range("2020-W01", "2020-W01")),
        ("weekly/previews", range("2026-W49", "2026-W49")),
        ("weekly/regroups", json!({"period": "2026-W49", "total_groups": 2})),
        ("final/rebuilds", range("2026-W50", "2026-W51")),
        ("final/rebuilds", with(range("2026-W50", "2026-W51"), json!({"reopen": true}))),
        ("final/regroups", json!({"period": "2026-W50", "total_groups": 2, "reopen": true})),
    ] {
        app.call("POST", &format!("/v1/boards/{path}"), order)
            .await
            .problem(409, &format!("is sealed, and stays as it is: {GONE}"));
    }
    let job = app.job("final", "rebuilds", with(range("2026-W51", "2026-W51"), json!({"reopen": true}))).await;
    assert_eq!((&job["note"], results(&world).await), (&Value::Null, before));
    world.verify().await;
}

#[tokio::test]
async fn events_voids_and_merges_pass_a_sealed_period_by() {
    let (world, app) = two_boards().await;
    prune(&app).await;
    assert_eq!(app.send([named("later", "a", 16, 13)]).await["late"], 1);
    app.call("DELETE", "/v1/users/a/events/w50%20late", "").await.ok();
    app.call("DELETE", "/v1/users/a/events/w49", "").await.problem(404, GONE);
    assert_eq!(merge(&app, "b", "a").await["moved"], 2);
    for (board, period, top) in
        [("final", "2026-W50", "1 a 6"), ("weekly", "2026-W49", "1 a 1"), ("weekly", "2026-W50", "1 b 18")]
    {
        assert_eq!(app.top(board, period).await, top);
    }
    world.verify().await;
    app.call("DELETE", "/v1/users/b", "").await.ok();
    assert_eq!((app.top("weekly", "2026-W49").await, app.top("weekly", "2026-W50").await), Default::default());
}

#[tokio::test]
async fn a_merge_gives_the_user_what_the_guest_carries_out_of_a_sealed_period() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"carry_over": 0.5})).await;
    app.send([named("1", "guest", 64, 28), named("2", "guest", 32, 21), named("3", "user", 16, 21)]).await;
    keep(&app, 14).await;
    merge(&app, "user", "guest").await;
    app.settle().await;
    assert_eq!(app.top("weekly", "2026-W49").await, "1 guest 64, 2 user 16");
    assert_eq!(app.top("weekly", "current").await, "1 user 10");
    app.job("weekly", "rebuilds", range("2026-W50", "current")).await;
    assert_eq!(app.top("weekly", "2026-W50").await, "1 user 40");
    world.verify().await;
}

#[tokio::test]
async fn a_change_of_close_after_says_what_it_seals_and_unseals_nothing() {
    let (world, app) = World::start().await;
    let patient = json!({"close_after": 100 * 86_400});
    app.put_board("weekly", patient.clone()).await;
    app.send([named("1", "a", 1, 21), named("2", "a", 2, 15)]).await;
    prune(&app).await;
    assert_eq!(sealed(&world).await, "");
    let seals = |saved: Value| format!("{} {}", saved["seals"]["first"], saved["seals"]["last"]).replace('"', "");
    let closing = app.call("PUT", "/v1/boards/weekly?dry_run=true", json!({"close_after": 0})).await.ok();
    assert_eq!(seals(closing["effects"].clone()), "2026-W49 2026-W50");
    assert_eq!(seals(app.put_board("weekly", json!({})).await["effects"].take()), "2026-W49 2026-W49");
    app.settle().await;
    assert_eq!(world.sql("SELECT label FROM weekboard.base_tallies").await, "2026-W50");

    app.put_board("weekly", patient).await;
    assert_eq!(sealed(&world).await, "weekly 2026-W49");
    app.call("POST", "/v1/boards/weekly/rebuilds", range("2026-W49", "2026-W49")).await.problem(409, GONE);
    assert_eq!(app.top("weekly", "2026-W49").await, "1 a 1");
    world.verify().await;
}

#[tokio::test]
async fn verify_checks_what_needs_no_events() {
    let (world, app) = two_boards().await;
    prune(&app).await;
    let report = world.cli(&["verify"]).await.ok();
    assert!(report.starts_with(&format!("The tallies of 3 sealed periods were taken as they are: {GONE}")), "{report}");
    world.sql("UPDATE weekboard.scores SET own_points = 9 WHERE label = '2026-W49'").await;
    let failure = world.cli(&["verify", "--board", "weekly"]).await;
    let line = format!(
        "weekly 2026-W49 user \"a\": own points: stored 9, expected 1; only a backup can mend it, since it is sealed: {GONE}"
    );
    assert!(failure.stdout.starts_with(&line), "{failure:?}");
    failure.fails_with("some need a backup");
}
