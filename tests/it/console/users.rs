use super::*;

async fn look_up(browser: &Browser, app: &Api, text: &str) {
    open(browser, app, "/boards/weekly").await;
    browser.fill("[name=id]", text).await;
    browser.click("#look-up").await;
    // The board's page has some of the same elements as the answer.
    browser.until("!location.pathname.endsWith('/weekly') && document.readyState == 'complete'").await;
}

#[tokio::test]
async fn every_event_of_a_busy_user_is_listed_under_a_sum_that_explains_the_points() {
    let (_world, app) = World::start().await;
    let terms = json!([{"kind": "xp", "weight": 2}, {"kind": "quest", "weight": 10, "of": "count"}]);
    app.put_board("weekly", json!({"policy": {"type": "linear", "terms": terms}, "carry_over": 0.1})).await;
    app.send([xp_at("busy", 50, "2026-12-18T00:00:00Z"), event("busy", "quest", 7), event("busy", "chat", 9)]).await;
    app.send((0..498).map(|_| xp("busy", 3))).await;
    app.settle().await;
    let browser = signed_in(&app).await;
    look_up(&browser, &app, "busy").await;
    for line in [
        "xp 498 events, sum 1494, weight 2 2988",
        "quest 1 event, count 1, weight 10 10",
        "chat 1 event, no term for this kind 0",
        "Carried over 0.1 of the period before 10",
        "Total 3008",
    ] {
        browser.sees("#points", line).await;
    }

    let mut listed = std::collections::HashSet::new();
    for page in 1..=5 {
        browser.sees(".pager", &format!("Page {page}")).await;
        let keys = browser.evaluate("[...document.querySelectorAll('#events tr')].map(row => row.dataset.key)").await;
        listed.extend(keys.as_array().unwrap().iter().cloned());
        if page < 5 {
            browser.click("[rel=next]").await;
        }
    }
    assert_eq!((listed.len(), browser.count("[rel=next]").await), (500, json!(0)));
}

#[tokio::test]
async fn a_lookup_finds_the_user_or_says_what_is_wrong() {
    let (_world, app) = World::start().await;
    app.send([xp("42", 5), xp("gone", 1)]).await;
    app.call("PUT", "/v1/users/42/profile", json!({"name": "Night Owl"})).await.ok();
    app.call("DELETE", "/v1/users/gone", "").await.ok();
    let browser = signed_in(&app).await;
    for (text, verdict) in [("nobody", "No such user"), ("%", "No such user"), ("gone", "This user was erased")] {
        look_up(&browser, &app, text).await;
        browser.sees("h1", verdict).await;
        assert_eq!(browser.count("#visibility").await, 0);
    }
    look_up(&browser, &app, "night o").await;
    browser.click("main td a").await;
    browser.sees("#summary", "User 42 has 5 points").await;

    look_up(&browser, &app, " 42 ").await;
    browser.double_click("#visibility").await;
    browser.sees("h1", "Night Owl hidden").await;
    assert_eq!(app.top("weekly", "current").await, "");
    browser.click("a[href$=audit]").await;
    browser.sees("main li", "user.hidden 42").await;
    browser.sees("main li", "by console").await;
}

#[tokio::test]
async fn an_event_is_voided_only_once_that_is_confirmed() {
    let (_world, app) = World::start().await;
    app.send([with(xp("a", 900), json!({"event_id": "false"})), xp("a", 5)]).await;
    let browser = signed_in(&app).await;
    look_up(&browser, &app, "a").await;
    browser.click("#events [value=false]").await;
    browser.answer("dismiss").await;
    assert_eq!(app.top("weekly", "current").await, "1 a 905");
    browser.click("#events [value=false]").await;
    browser.answer("accept").await;
    browser.sees("#events", "900 voided").await;
    browser.sees("#points", "xp 1 event, sum 5 5 Total 5").await;
    assert_eq!(app.top("weekly", "current").await, "1 a 5");
}

#[tokio::test]
async fn an_open_page_keeps_the_selection_and_follows_a_hiding_a_hang_and_the_periods_end() {
    let world = World::new().await;
    world.set_time("2026-12-27T23:00:00Z");
    let (app, proxy) = world.instance_behind_proxy(&[]).await;
    app.send([xp("me", 9), xp("selected", 5), xp("rival", 1)]).await;
    let browser = signed_in(&app).await;
    look_up(&browser, &app, "me").await;
    browser.sees("#leaderboard .state", "live").await;
    let select = "(link => (link.focus(), getSelection().selectAllChildren(link)))(document.querySelector('[data-key=selected] a'))";
    browser.evaluate(select).await;
    app.send([xp("rival", 20)]).await;
    browser.sees("#leaderboard", "1 rival 21 2 me 9 3 selected 5").await;
    app.call("PUT", "/v1/users/me/hidden", "").await.ok();
    browser.sees("#visibility", "Put back").await;
    let in_use = browser.evaluate("[getSelection().toString(), document.activeElement.title]").await;
    assert_eq!(in_use, json!(["selected", "selected"]));

    proxy.set(Link::Hung);
    browser.sees("#offline", "The server is not answering").await;
    assert_eq!(browser.evaluate("document.querySelector('.state').checkVisibility()").await, false);
    proxy.set(Link::Up);
    browser.until("document.querySelector('#offline').hidden").await;
    world.set_time("2026-12-28T00:00:00Z");
    browser.sees("#leaderboard .state", "ended").await;
}

#[tokio::test]
async fn long_ids_names_and_fractions_fit_a_phone() {
    let (_world, app) = World::start().await;
    let ids = ["3f2504e0-4f89-41d3-9a0c-0305e82c3301", "9b2c1e54-7a10-4c0e-8d6f-5b1f0c7e2a94"];
    app.send([event(ids[0], "xp", 1_234_567), event(ids[1], "quest", 1_000_000)]).await;
    app.call("PUT", &format!("/v1/users/{}/profile", ids[0]), json!({"name": "W".repeat(1000)})).await.ok();
    let browser = signed_in(&app).await;
    browser.act_as_a_phone().await;
    let tallest_row = "Math.max(0, ...[...document.querySelectorAll('tr, .rows li, h1')].map(row => row.offsetHeight))";
    let is_readable = async || {
        assert_fits_the_screen(&browser).await;
        let height = browser.evaluate(tallest_row).await.as_i64().unwrap();
        assert!(height < 100, "a row is {height} px tall at {}", browser.evaluate("location.href").await);
    };
    for page in ["", "/groups", "/groups/0", "/winners", "/user?id=www", &format!("/user?id={}", ids[0])] {
        open(&browser, &app, &format!("/boards/weekly{page}")).await;
        is_readable().await;
    }
    open(&browser, &app, "/boards/weekly/rebuild?from=current&to=current").await;
    let terms = json!([{"kind": "xp", "weight": 0.333_333}, {"kind": "quest", "weight": 1.234_567_891}]);
    browser.fill("[name=policy]", &json!({"type": "linear", "terms": terms}).to_string()).await;
    browser.click("#preview").await;
    browser.sees("#previews", "Rank 2 → 1, points 1000000 → 1234567.891").await;
    is_readable().await;
}
