//! The questions that players ask support.

use super::*;

#[tokio::test]
async fn a_users_page_says_why_they_are_in_their_league() {
    let terms = json!([{"kind": "xp", "daily_cap": 100}]);
    let (world, app) =
        start_leagues(json!({"segment_by": "region", "policy": {"type": "linear", "terms": terms}})).await;
    app.put_board("daily", json!({"window": "day"})).await;
    app.call("PUT", "/v1/users/a/attributes", json!({"region": "kr", "class": "4b"})).await.ok();
    app.send([xp("a", 50)]).await;
    settle_at(&world, &app, CLOSED).await;
    app.send([xp("a", 500)]).await;
    app.call("POST", "/v1/boards/weekly/placements", json!([{"user_id": "a", "league": "bronze"}])).await.ok();
    app.call("PUT", "/v1/boards/daily/opt-outs/a", "").await.ok();
    settle_at(&world, &app, "2027-01-04T00:10:00Z").await;
    let browser = signed_in(&app).await;

    look_up(&browser, &app, "a").await;
    browser.sees("#facts", "League bronze: was placed in it by hand").await;
    browser.sees("#facts", "Segment kr, by region Attributes class: 4b, region: kr Opted out of daily").await;
    browser.sees("#history", "2026-W53 silver was promoted to it stays Rank 1 of 1, 100 points, segment kr").await;
    browser.sees("#history", "2026-W52 bronze started here promoted Rank 1 of 1, 50 points").await;
    browser.sees("#changes", "user.placed a board weekly, league bronze 28 Dec 2026, 00:10:00 UTC, by ").await;
    browser.click("#history a").await;
    browser.sees("#points", "The daily cap took off 400. 100 Total 100").await;
}

#[tokio::test]
async fn a_long_history_is_paged() {
    let (_world, app) = World::start().await;
    let weeks_ago = |weeks| (time(NOW) - chrono::TimeDelta::weeks(weeks)).to_rfc3339();
    app.send((1..=12).map(|weeks| xp_at("a", weeks, &weeks_ago(weeks)))).await;
    let browser = signed_in(&app).await;
    look_up(&browser, &app, "a").await;
    browser.click("#older").await;
    browser.sees("#history", "Past periods 2026-W41 Rank 1 of 1, 11 points 2026-W40").await;
}

#[tokio::test]
async fn a_merge_is_told_from_a_void_on_both_sides() {
    let (_world, app) = World::start().await;
    app.send([xp("guest", 5), with(xp("guest", 900), json!({"event_id": "cheat"}))]).await;
    app.call("DELETE", "/v1/users/guest/events/cheat", "").await.ok();
    app.call("POST", "/v1/users/owl/merges", json!({"from": "guest"})).await.ok();
    let browser = signed_in(&app).await;
    for (user, origin, voids) in [("guest", "Moved to owl by a merge. 5", 1), ("owl", "From a merged guest. 5", 0)] {
        look_up(&browser, &app, user).await;
        browser.sees("#merges", "The guest guest was merged into owl on 25 Dec 2026, 12:00.").await;
        browser.sees("#events", origin).await;
        assert_eq!(browser.count("#events .failed").await, voids);
    }
}

#[tokio::test]
async fn an_event_that_does_not_count_says_why() {
    let (world, app) = World::start().await;
    let spanish = |user, amount, at| with(xp_at(user, amount, at), json!({"metadata": {"course": "es"}}));
    app.send([spanish("a", 1, NOW)]).await;
    let settings =
        json!({"kinds": ["xp"], "where": {"course": "es"}, "starts_at": "2026-12-23T00:00:00Z", "close_after": 0});
    app.put_board("course", settings).await;
    app.send([spanish("a", 2, "2026-12-22T00:00:00Z"), event("a", "chat", 3), xp("a", 4), spanish("guest", 6, NOW)])
        .await;
    settle_at(&world, &app, CLOSED).await;
    app.send([spanish("a", 5, NOW)]).await;
    app.call("POST", "/v1/users/a/merges", json!({"from": "guest"})).await.ok();
    let browser = signed_in(&app).await;
    open(&browser, &app, "/boards/course/user?id=a&period=previous").await;
    for cause in [
        "it was stored before the board was made, and counts after a rebuild. 1",
        "its date is outside the board's season. 2",
        "its kind is not among xp. 3",
        r#"its metadata does not match the filter {"course":"es"}. 4"#,
        "it came late, when the period took no more events. 5",
        "it was a guest's, who was merged after the close. 6",
    ] {
        browser.sees("#events", &format!("Not counted here: {cause}")).await;
    }
}

#[tokio::test]
async fn a_replaced_total_is_told_from_a_void() {
    let (world, app) = World::start().await;
    for total in ["a,40", "a,90"] {
        let arguments = ["import", "-", "--columns", "user_id,amount", "--period", "2025-W10", "--totals"];
        world.cli_reading(&arguments, total).await.ok();
    }
    let browser = signed_in(&app).await;
    open(&browser, &app, "/boards/weekly/user?id=a&period=2025-W10").await;
    browser.sees("#events", "Replaced by a later total. 40").await;
    assert_eq!(browser.count("#events .failed").await, 0);
}
