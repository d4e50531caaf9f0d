use std::io::Cursor;

use calamine::{Reader, Xlsx};

use super::*;

const LONG_ID: &str = "1234567890123456789";

/// The file's name, and its cells with their types.
async fn download(browser: &Browser, app: &Api) -> (String, Vec<String>) {
    let link = browser.evaluate("document.querySelector('#download').href.slice(origin.length)").await;
    let request = app.anonymous().request("GET", link.as_str().unwrap()).header("cookie", session_cookie(app).await);
    let reply = request.send().await.unwrap();
    let name = reply.headers()["content-disposition"].to_str().unwrap().split('"').nth(1).unwrap().to_owned();
    let sheet = Xlsx::new(Cursor::new(reply.bytes().await.unwrap())).unwrap().worksheet_range_at(0).unwrap().unwrap();
    (name, sheet.rows().skip(1).map(|row| format!("{:?}", &row[3..])).collect())
}

#[tokio::test]
async fn winners_download_as_text_and_say_which_results_they_are() {
    let (world, app) = start_leagues(json!({"group_size": 4})).await;
    world.set_time("2026-12-27T23:00:00Z");
    app.send([xp(LONG_ID, 9), xp("007", 8), xp("=1+1", 7), xp("fourth", 6)]).await;
    name(&app, LONG_ID, "김민준").await;
    let browser = signed_in(&app).await;
    browser.click("a.card").await;
    browser.click("#winners").await;
    browser.sees("main", "This period is not final").await;
    assert_eq!(download(&browser, &app).await.0, "weekly-2026-W52-winners-not-final.xlsx");

    settle_at(&world, &app, CLOSED).await;
    app.send([xp_at("007", 2, NOW)]).await;
    app.job("weekly", "rebuilds", json!({"from": "previous", "to": "previous", "reopen": true})).await;
    browser.evaluate("location.reload()").await;
    browser.sees("h1", "Winners of weekly 2026-W52 final version 2").await;
    browser.sees("table", &format!("Group 0 bronze 1 007 10 2 김민준 {LONG_ID} 9 3 =1+1 7")).await;
    let (name, rows) = download(&browser, &app).await;
    assert_eq!(name, "weekly-2026-W52-winners-final-v2.xlsx");
    let row = |user: &str, name: &str, points: f64| {
        format!(r#"[String({user:?}), {name}, Float({points:?}), String("weekly"), String("2026-W52"), Float(2.0)]"#)
    };
    assert_eq!(rows, [row("007", "Empty", 10.0), row(LONG_ID, r#"String("김민준")"#, 9.0), row("=1+1", "Empty", 7.0)]);

    world.set_time("2026-12-29T00:00:00Z");
    browser.click("#download").await;
    browser.fill("[name=key]", ADMIN_KEY).await;
    browser.click("#sign-in").await;
    browser.sees("h1", "Winners of weekly 2026-W52").await;
}

#[tokio::test]
async fn winners_are_those_of_the_export_that_the_page_names() {
    let (world, app) = World::start().await;
    app.put_board("weekly", json!({"policy": {"type": "linear", "terms": [{"kind": "xp", "weight": 0.1}]}})).await;
    app.send([xp("a", 10), xp("b", 9), xp("c", 0)]).await;
    let browser = signed_in(&app).await;
    for (query, winners) in [("", 1), ("?min_points=0.5", 2), ("?min_points=", 3)] {
        open(&browser, &app, &format!("/boards/weekly/winners{query}")).await;
        let command = browser.text("#command").await + " --format ndjson";
        let export = world.cli(&Vec::from_iter(command.split(' ').skip(1))).await.ok();
        assert_eq!((browser.count(".who").await, export.lines().count()), (json!(winners), winners));
    }
}
