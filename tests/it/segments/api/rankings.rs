use crate::segments::*;

async fn segment(app: &Api, name: &str) -> Value {
    app.get(&format!("/v1/boards/weekly/segments/{name}")).await.ok()
}

#[tokio::test]
async fn sixty_segments_on_one_board_fill_groups_that_never_mix() {
    let (world, app) = start(by_region()).await;
    let other = world.instance(&[]).await;
    let item =
        |user: usize| json!({"user_id": user, "attributes": {"region": format!("{}-{}", user % 30, user / 30 % 2)}});
    app.call("POST", "/v1/profiles", Value::from_iter((0..420).map(item))).await.ok();
    let send = async |app: &Api, first: usize| {
        for users in Vec::from_iter((first..424).step_by(2)).chunks(20) {
            app.send(users.iter().map(|user| xp(user, 1))).await;
        }
    };
    tokio::join!(send(&app, 0), send(&other, 1));

    let mixed = "SELECT count(*) FROM weekboard.standings s LEFT JOIN weekboard.user_attributes a USING (user_id) \
                 WHERE s.segment IS DISTINCT FROM a.attributes ->> 'region'";
    assert_eq!(world.sql(mixed).await, "0");
    let sizes = "SELECT sizes, count(*) FROM (SELECT array_agg(players ORDER BY group_id) AS sizes \
                 FROM weekboard.group_stats GROUP BY segment) s GROUP BY 1 ORDER BY 1";
    assert_eq!(world.sql(sizes).await, "{3,1} 1, {3,3,1} 60");
    assert_eq!(app.ranking("user_id=31").await["group"]["segment"], "1-1");
    assert_eq!(app.ranking("user_id=423").await["group"].get("segment"), Some(&Value::Null));
    world.verify().await;
}

#[tokio::test]
async fn a_class_is_one_ranking_that_its_members_see_before_they_score() {
    let (world, app) = start(one_ranking_each()).await;
    set_region(&app, "4b", &["ant", "bat", "cat"]).await;
    set_region(&app, "5/é", &["dog"]).await;
    assert_eq!(
        (&segment(&app, "4b").await["group"], &app.ranking("user_id=cat").await["group"]),
        (&Value::Null, &Value::Null)
    );
    let mut stream = app.stream("/v1/boards/weekly/ranking/stream?user_id=cat").await;
    assert_eq!(stream.next().await.unwrap()["group"], Value::Null);

    app.send([xp("dog", 9), xp("stray", 7)]).await;
    app.send([xp("ant", 1), xp("bat", 2)]).await;
    let seen = stream.until(|ranking| lines(ranking) == "1 bat 2, 2 ant 1").await;
    assert_eq!(seen["group"], json!({"id": 2, "first_group": 2, "total_groups": 1, "players": 2, "segment": "4b"}));
    assert_eq!(seen["me"], json!({"rank": null, "user_id": "cat", "points": 0}));
    assert_eq!(lines(&segment(&app, "4b").await), "1 bat 2, 2 ant 1");
    assert_eq!(lines(&segment(&app, "5%2F%C3%A9").await), "1 dog 9");
    assert_eq!(lines(&app.ranking("user_id=another-stray").await), "1 stray 7");
    assert_eq!(segment(&app, "null").await["group"], Value::Null, "a name is only ever text");

    set_region(&app, "4b", &["dog"]).await;
    stream.until(|ranking| lines(ranking) == "1 dog 9, 2 bat 2, 3 ant 1").await;
    app.settle().await;
    assert_eq!(segment(&app, "5%2F%C3%A9").await["group"], Value::Null);
    world.verify().await;
}

#[tokio::test]
async fn a_segment_is_read_with_the_access_of_a_group() {
    let (_world, app) = start(one_ranking_each()).await;
    let path = "/v1/boards/weekly/segments/4b";
    app.anonymous().get(path).await.problem(401, "key");
    app.put_board("weekly", with(one_ranking_each(), json!({"public": true}))).await;
    app.anonymous().get(&format!("{path}?period=2026-W01")).await.ok();
    app.get("/v1/boards/weekly/segments/a%00").await.problem(400, "segment: must not hold control");
    for (settings, cause) in [(by_region(), "many groups each"), (json!({}), "no segments")] {
        app.put_board("other", settings).await;
        app.get("/v1/boards/other/segments/4b?period=2030-W01").await.problem(404, cause);
    }
}

#[tokio::test]
async fn a_country_of_thousands_is_paged_like_any_large_group() {
    let (world, app) = start(one_ranking_each()).await;
    let users = Vec::from_iter((0..1_100).map(|user| user.to_string()));
    set_region(&app, "kr", &Vec::from_iter(users.iter().map(String::as_str))).await;
    app.send((0..1_100).map(|user| xp(user, user)).chain([xp("stray", 5_000)])).await;
    let page = app.ranking("user_id=500&around=true&limit=3").await;
    assert_eq!(
        (lines(&page).as_str(), &page["group"]["segment"]),
        ("599 501 501, 600 500 500, 601 499 499", &json!("kr"))
    );
    app.call("PUT", "/v1/boards/weekly/opt-outs/1099", "").await.ok();
    eventually("the copy is renewed", async || lines(&segment(&app, "kr?limit=1").await) == "1 1098 1098").await;
    let me = json!({"rank": null, "user_id": "1099", "points": 1099, "opted_out": true});
    eventually("they have left", async || app.ranking("user_id=1099&limit=1").await["me"] == me).await;
    world.verify().await;
}

#[tokio::test]
async fn history_exports_and_views_name_the_segment() {
    let (world, app) = start(one_ranking_each()).await;
    set_region(&app, "=4b", &["ant"]).await;
    app.send([xp("ant", 2), xp("stray", 1)]).await;
    app.put_board("weekly", json!({"close_after": 600})).await;
    world.set_time(CLOSES_AT);
    app.send([xp("ant", 3)]).await;
    app.settle().await;

    let export =
        async |period: &str| app.get(&format!("/v1/boards/weekly/standings?format=csv&period={period}")).await.text;
    let rows = "board,period,group_id,rank,user_id,points,segment\nweekly,2026-W52,0,1,ant,2,'=4b\nweekly,2026-W52,1,1,stray,1,\n";
    assert_eq!(export("previous").await, rows);
    assert_eq!(export("current").await, "board,period,group_id,rank,user_id,points\nweekly,2026-W53,0,1,ant,3\n");
    assert_eq!(app.ranking("user_id=ant").await["group"].get("segment"), None);
    let history = app.get("/v1/boards/weekly/history?user_id=ant").await.ok();
    assert_eq!(history["periods"][0]["group"]["segment"], "=4b");
    assert_eq!(world.sql("SELECT segment_by FROM weekboard.periods ORDER BY period").await, "region, null");

    app.call("DELETE", "/v1/users/ant", "").await.ok();
    let stats = "SELECT segment, players FROM weekboard.group_stats ORDER BY period, group_id";
    assert_eq!(world.sql(stats).await, "=4b 1, null 1", "a group of nothing but a gap keeps its segment");
}
