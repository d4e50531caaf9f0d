use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::contests::*;

async fn standings(app: &Api, events: impl IntoIterator<Item = Value>) -> Value {
    app.call("POST", "/v1/events?return=standings", Value::from_iter(events)).await.ok()["standings"].clone()
}

fn passed(item: &Value) -> String {
    lines(&json!({"entries": item["passed"]}))
}

#[tokio::test]
async fn the_receipt_has_the_new_rank_and_whom_the_user_passed() {
    let (_world, app) = World::start().await;
    assert!(app.send([xp(7, 40), xp(9, 15), xp(1, 45), xp(2, 5)]).await.get("standings").is_none());
    app.call("PUT", "/v1/users/7/profile", json!({"name": "Fox"})).await.ok();
    let item = json!({"board": "weekly", "period": "2026-W52", "user_id": "42"});
    let first =
        with(item.clone(), json!({"points_before": null, "points": 15, "rank_before": null, "rank": 3, "passed": []}));
    assert_eq!(standings(&app, [xp(42, 15)]).await, json!([first]));

    let lessons = [xp(42, 10), xp(42, 20)];
    let rivals = json!([{"rank": 3, "user_id": "7", "points": 40, "profile": {"name": "Fox"}}, {"rank": 4, "user_id": "9", "points": 15}]);
    let second = with(item, json!({"points_before": 15, "points": 45, "rank_before": 3, "rank": 1, "passed": rivals}));
    assert_eq!(standings(&app, lessons.clone()).await, json!([second]));
    assert_eq!(standings(&app, lessons).await, json!([]));

    let fallen = &standings(&app, [xp(42, -44)]).await[0];
    assert_eq!((&fallen["rank_before"], &fallen["rank"], &fallen["passed"]), (&json!(1), &json!(5), &json!([])));
    app.call("PUT", "/v1/users/42/hidden", "").await.ok();
    let hidden = &standings(&app, [xp(42, 99)]).await[0];
    assert_eq!((&hidden["points"], &hidden["rank"], &hidden["passed"]), (&json!(100), &Value::Null, &json!([])));
}

#[tokio::test]
async fn there_is_an_item_for_each_user_and_period_in_its_own_order() {
    let (_world, app) = World::start().await;
    app.put_board("trial", with(time_trial(), json!({"ties": "earliest", "groups_per_wave": 1}))).await;
    app.send([at(MONDAY, event("owl", "lap", 60)), at(MONDAY, event("bat", "lap", 70)), event("fox", "lap", 80)]).await;
    let items = standings(&app, [event("fox", "lap", 60), xp_at("ant", 1, "2026-12-01T00:00:00Z")]).await;
    let summary = |item: &Value| format!("{} {} {} {}", item["board"], item["period"], item["rank"], passed(item));
    let expected = [r#""trial" "2026-W52" 2 3 bat 70"#, r#""weekly" "2026-W49" 1 "#, r#""weekly" "2026-W52" 1 "#];
    assert_eq!(Vec::from_iter(items.as_array().unwrap().iter().map(summary)), expected);
}

#[tokio::test]
async fn at_most_a_hundred_events_and_a_hundred_rivals() {
    let (_world, app) = World::start().await;
    app.put_board("weekly", json!({"group_size": null})).await;
    let many = Value::from_iter((1..=1_200).map(|user| xp(user, user)));
    app.call("POST", "/v1/events?return=standings", &many).await.problem(413, "100 events");
    app.call("POST", "/v1/events?return=rank", "[]").await.problem(400, "standings");
    app.post_events(many).await.ok();
    let item = &standings(&app, [xp(1, 1_099)]).await[0];
    assert_eq!((&item["rank_before"], &item["rank"]), (&json!(1_200), &json!(101)));
    assert_eq!(
        (&item["passed"][0]["rank"], &item["passed"][99]["user_id"], &item["passed"][100]),
        (&json!(103), &json!("1000"), &Value::Null)
    );
}

#[tokio::test]
async fn simultaneous_lessons_on_two_instances_chain_exactly() {
    const LESSONS: i64 = 60;
    let (world, one) = World::start().await;
    one.put_board("weekly", json!({"total_groups": 1})).await;
    let two = world.instance(&[]).await;
    one.send((1..=LESSONS).map(|rival| xp(rival, 10 * rival + 5)).chain([xp("owl", 10)])).await;
    two.settle().await;

    let lessons =
        (0..LESSONS as usize).map(async |index| standings([&one, &two][index % 2], [xp("owl", 10)]).await[0].clone());
    let mut items = join_all(lessons).await;
    items.sort_by_key(|item| item["points"].as_i64());
    for (step, item) in (1..).zip(&items) {
        assert_eq!((&item["points_before"], &item["points"]), (&json!(10 * step), &json!(10 * step + 10)));
        assert_eq!(passed(item), format!("{} {step} {}", LESSONS - step + 2, 10 * step + 5));
    }
    world.verify().await;
}

#[tokio::test]
async fn a_cached_group_takes_its_own_instances_points_and_still_shows_anothers() {
    let (world, one) = World::start().await;
    let two = world.instance(&[]).await;
    one.send((0..10).map(|user| xp(user, 0))).await;
    let writers = (0..10).map(async |user| {
        for round in 1..=30 {
            let app = [&one, &two][usize::from(user == 0)];
            app.send([xp(user, 1)]).await;
            assert_eq!(app.ranking(&format!("user_id={user}")).await["me"]["points"], round);
        }
    });
    join_all(writers).await;
    let level = (0..10).map(|user| format!("1 {user} 30")).collect::<Vec<_>>().join(", ");
    for app in [&one, &two] {
        eventually("it shows every commit", async || app.top("weekly", "current").await == level).await;
    }
}

#[tokio::test]
async fn users_of_one_request_are_compared_as_they_all_stood_before_it() {
    let (_world, app) = World::start().await;
    app.send([xp("Ann", 50), xp("Bob", 45)]).await;
    let summaries = async |events: [Value; 2]| {
        let summary = |item: &Value| format!("{} to {} past [{}]", item["rank_before"], item["rank"], passed(item));
        Vec::from_iter(standings(&app, events).await.as_array().unwrap().iter().map(summary))
    };
    assert_eq!(summaries([xp("Ann", 20), xp("Bob", 10)]).await, ["1 to 1 past []", "2 to 2 past []"]);
    assert_eq!(summaries([xp("Ann", 1), xp("Bob", 20)]).await, ["1 to 2 past []", "2 to 1 past [2 Ann 71]"]);
}
