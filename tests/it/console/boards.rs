use std::io::{Cursor, read_to_string};

use super::*;
use crate::support::receiver::Receiver;

const LONG_ID: &str = "1234567890123456789";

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
async fn a_league_week_closes_and_its_winners_download_as_text() {
    let (world, receiver) = (World::new().await, Receiver::answering(200).await);
    world.set_time("2026-12-27T23:00:00Z");
    let app = world.instance(&receiver.flags()).await;
    let leagues = json!([{"name": "bronze", "promote": 10}, {"name": "silver", "demote": 1}]);
    app.put_board("weekly", json!({"close_after": 600, "groups_per_wave": 1, "leagues": leagues})).await;
    app.settle().await;
    app.send([xp(LONG_ID, 9), xp("007", 8), xp("=1+1", 7), xp("fourth", 6)]).await;
    app.call("PUT", &format!("/v1/users/{LONG_ID}/profile"), json!({"name": "김민준"})).await.ok();
    let browser = signed_in(&app).await;
    browser.click("a.card").await;
    browser.sees("#leagues", "silver 0 0 bronze 4 1").await;
    browser.click("#winners").await;
    browser.sees("main", "This period is not final").await;

    world.set_time("2026-12-28T00:10:00Z");
    app.settle().await;
    browser.evaluate("location.reload()").await;
    browser.sees("h1", "2026-W52 final").await;
    browser.sees("table", &format!("1 김민준 {LONG_ID} 9 0 bronze 2 007 8 0 bronze 3 =1+1 7")).await;
    let link = browser.evaluate("document.querySelector('#download').href.slice(origin.length)").await;
    let request = app.anonymous().request("GET", link.as_str().unwrap()).header("cookie", session_cookie(&app).await);
    let download = request.send().await.unwrap();
    assert_eq!(
        download.headers()["content-disposition"],
        r#"attachment; filename="weekly-2026-W52-winners-final.xlsx""#
    );
    let mut workbook = zip::ZipArchive::new(Cursor::new(download.bytes().await.unwrap())).unwrap();
    let texts = read_to_string(workbook.by_name("xl/sharedStrings.xml").unwrap()).unwrap();
    for text in [LONG_ID, "김민준", "007", "=1+1"] {
        assert!(texts.contains(&format!("<t>{text}</t>")), "{text} is not a text cell in {texts}");
    }
    assert!(!texts.contains("fourth"));

    browser.click("a[href$=webhooks]").await;
    browser.sees("#deliveries", "weekly 2026-W52, version 1 delivered").await;
    browser.click("#deliveries button").await;
    assert_eq!(receiver.message(1).await.id(), receiver.message(0).await.id());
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
