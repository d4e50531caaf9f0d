use super::*;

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
async fn an_open_page_keeps_the_selection_and_follows_a_hiding_a_hang_and_the_periods_end() {
    let world = World::new().await;
    world.set_time("2026-12-27T23:00:00Z");
    let (app, proxy) = world.instance_behind_proxy(&[]).await;
    app.send([xp("me", 9), xp("selected", 5), xp("rival", 1)]).await;
    let browser = signed_in(&app).await;
    look_up(&browser, &app, "me").await;
    browser.point_at("h1").await;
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
