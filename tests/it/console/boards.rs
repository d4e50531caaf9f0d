use super::*;

#[tokio::test]
async fn an_empty_installation_says_what_to_do_next() {
    let (_world, app) = World::start().await;
    let browser = signed_in(&app).await;
    browser.sees("#next-steps", "POST /v1/events").await;
    browser.click("a.card").await;
    browser.sees("main", "Nobody has scored in this period").await;
    assert_eq!(browser.count(".chart, .figures").await, 0);

    browser.open(&app.base).await;
    assert_eq!(browser.count("main a[href='/console'], main a[href='/docs']").await, 2);
    open(&browser, &app, "/jobs/abc").await;
    browser.sees("[role=alert]", "jobs have numbers").await;
    for page in ["/boards/weekly/groups/x", "/boards/weekly?date=yesterday"] {
        open(&browser, &app, page).await;
        browser.sees("[role=alert]", "a part of this address or form is missing or mistyped").await;
    }
}

#[tokio::test]
async fn a_week_two_years_ago_is_one_step_away_in_the_boards_zone_with_its_own_policy() {
    let (_world, app) = World::start().await;
    app.put_board("weekly", json!({"timezone": "Asia/Seoul"})).await;
    app.send([xp_at("a", 5, "2024-12-15T15:30:00Z")]).await;
    let policy = json!({"type": "linear", "terms": [{"kind": "xp", "weight": 3, "of": "count"}]});
    app.job("weekly", "rebuilds", json!({"from": "2024-W51", "to": "2024-W51", "policy": policy})).await;
    let browser = signed_in(&app).await;
    browser.click("a.card").await;
    browser.evaluate("document.querySelector('[name=date]').value = '2024-12-16'").await;
    browser.click("#go").await;

    browser.sees("h1", "2024-W51 ended").await;
    browser.sees("#bounds", "From 16 Dec 2024, 00:00 to 23 Dec 2024, 00:00 (Asia/Seoul)").await;
    browser.sees("#periods [aria-current]", "3 × count of xp").await;
    browser.sees(".figures", "1 player 1 group ").await;
    browser.click("a[href*='/jobs/']").await;
    browser.sees("#job", "Policy 3 × count of xp").await;
    open(&browser, &app, "/boards/weekly/user?id=a&period=2024-W51").await;
    browser.sees("#events", "16 Dec 2024, 00:30").await;
}

#[tokio::test]
async fn every_group_is_listed_and_the_sizes_can_be_read_without_a_mouse() {
    let (world, app) = World::start().await;
    app.send((0..600).map(|user| xp(user, user))).await;
    app.job("weekly", "regroups", json!({"period": "current", "total_groups": 300})).await;
    app.call("PUT", "/v1/users/7/hidden", "").await.ok();
    let sizes =
        world.sql("SELECT count(*), max(players), max(group_id) FROM weekboard.group_stats WHERE players > 0").await;
    let [groups, largest, last] = sizes.split(' ').collect::<Vec<_>>()[..] else { panic!("{sizes}") };
    let browser = signed_in(&app).await;
    browser.sees("a.card", "599 players").await;
    browser.click("a.card").await;
    browser.sees("#sizes", &format!("Smallest 0, median 2, largest {largest}.")).await;
    // Enter, on the keyboard.
    browser.fill("#sizes summary", "\u{e007}").await;
    browser.sees("#sizes details", &format!("{} groups", 300 - groups.parse::<i64>().unwrap())).await;

    browser.click("#groups").await;
    for page in ["Page 2", "Page 3"] {
        browser.click("[rel=next]").await;
        browser.sees(".pager", page).await;
    }
    assert_eq!(browser.count("td a").await, groups.parse::<i64>().unwrap() - 200);
    browser.click("tr:last-child a").await;
    browser.sees("#leaderboard h2", &format!("Group {last}")).await;
}

#[tokio::test]
async fn a_large_boards_count_is_marked_as_an_estimate() {
    let (_world, app) = World::start().await;
    app.put_board("weekly", json!({"expected_players": 30_000})).await;
    for first in [0, 10_000, 20_000] {
        app.send((first..first + 10_000).map(|user| xp(user, 1))).await;
    }
    let browser = signed_in(&app).await;
    browser.sees("a.card", "about 30,000 players").await;
    browser.click("a.card").await;
    browser.sees(".figures", "30,000 players").await;
}

#[tokio::test]
async fn a_test_clock_shows_and_ends_no_session() {
    let (_world, app) = World::start().await;
    let browser = signed_in(&app).await;
    assert_eq!(browser.count("#test-clock").await, 0);
    app.call("POST", "/v1/clock", "").await.ok();
    app.call("PUT", "/v1/clock", json!({"now": "2027-01-01T13:00:00Z"})).await.ok();
    for page in ["", "/boards/weekly"] {
        open(&browser, &app, page).await;
        browser.sees("#test-clock", "which is 7d 1h ahead: it is 1 Jan 2027, 13:00 UTC").await;
    }
}

#[tokio::test]
async fn past_weeks_are_linked_to_and_an_empty_final_week_is_not_closing() {
    let (world, app) = World::start().await;
    app.send([xp_at("a", 5, "2026-11-02T00:00:00Z")]).await;
    app.put_board("prizes", json!({"close_after": 600})).await;
    let browser = signed_in(&app).await;
    assert_eq!(browser.count("#next-steps").await, 0);
    browser.click(".latest").await;
    browser.sees("h1", "weekly 2026-W45").await;
    open(&browser, &app, "/boards/weekly").await;
    browser.sees("#empty", "The latest period with scores is 2026-W45").await;

    settle_at(&world, &app, CLOSED).await;
    let browser = signed_in(&app).await;
    open(&browser, &app, "/boards/prizes?period=previous").await;
    browser.sees("#empty", "This period closed without a score").await;
    assert!(browser.text("#bounds").await.ends_with("(UTC), results version 1"));
}

#[tokio::test]
async fn a_board_shows_its_segments_its_review_and_its_seals() {
    let (world, app) = start_leagues(json!({"segment_by": "region", "late_after": 0})).await;
    let regions =
        (0..7).map(|user| json!({"user_id": user, "attributes": {"region": if user < 4 { "kr" } else { "de" }}}));
    app.call("POST", "/v1/profiles", json!(Vec::from_iter(regions))).await.ok();
    app.send((0..8).map(|user| xp(user, if user == 5 { 9_000 } else { 10 }))).await;
    name(&app, "5", "Too Fast").await;
    settle_at(&world, &app, "2026-12-28T00:01:00Z").await;
    let browser = signed_in(&app).await;
    browser.sees("main", "2026-W52 is in review").await;
    browser.click("a.card").await;
    browser.click("#in-review a").await;
    browser.sees("#review li", "Too Fast 5 9000").await;
    browser.sees("#review li", "The usual winner has 10, and they are new.").await;
    assert_eq!(browser.count("#review li").await, 1);
    browser.sees("#leagues", "silver 0 0 bronze 8 4").await;
    browser.sees("#segments", "kr 4 2 de 3 1 without one 1 1").await;
    browser.click("#segments td a").await;
    browser.sees("h1", "Groups").await;
    assert_eq!(browser.text("table").await.matches("bronze kr").count(), 2);
    assert_eq!(browser.count("td a").await, 2);

    settle_at(&world, &app, "2027-01-20T00:00:00Z").await;
    app.call("PUT", "/v1/ledger", json!({"keep_days": 14})).await.ok();
    let browser = signed_in(&app).await;
    open(&browser, &app, "/boards/weekly?period=2026-W52").await;
    browser.sees("h1", "2026-W52 final sealed").await;
    browser.sees("#sealed", "the periods through 2027-W01 are sealed").await;
    open(&browser, &app, "/boards/weekly/user?id=5&period=2026-W52").await;
    browser.sees("#fixed", "It is sealed, so it cannot be reopened").await;
}
