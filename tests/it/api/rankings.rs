use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn the_body_of_a_ranking() {
    let (_world, app) = World::start().await;
    app.put_board("weekly", json!({"total_groups": 100})).await;
    let rival = (0..)
        .map(|id: u32| id.to_string())
        .find(|id| id != "42" && weekboard::group_of(id, "2026-W52", 100.try_into().unwrap()) == 78)
        .unwrap();
    app.send([xp(42, 15), xp(&rival, 40), xp("042", 99)]).await;
    app.call("PUT", &format!("/v1/users/{rival}/profile"), "{\n \"name\": \"<b>Owl</b>\"\n}").await.ok();

    let mine = app.with(&token("42", "2027-01-01T00:00:00Z")).get("/v1/boards/weekly/ranking").await;
    let expected = json!({
        "board": "weekly",
        "period": {"label": "2026-W52", "starts_at": "2026-12-21T00:00:00Z", "ends_at": "2026-12-28T00:00:00Z", "late_at": null, "closes_at": null, "final": false},
        "group": {"id": 78, "first_group": 0, "total_groups": 100, "players": 2},
        "me": {"rank": 2, "user_id": "42", "points": 15},
        "entries": [
            {"rank": 1, "user_id": rival, "points": 40, "profile": {"name": "<b>Owl</b>"}},
            {"rank": 2, "user_id": "42", "points": 15},
        ],
    });
    assert_eq!(mine.ok(), expected);
    assert_eq!(app.get("/v1/boards/weekly/groups/78").await.ok(), with(expected, json!({"me": null})));
    app.get("/v1/boards/weekly/groups/100").await.problem(404, "groups 0 to 99");
}

#[tokio::test]
async fn ties_share_a_rank_on_every_page_in_byte_order() {
    let (_world, app) = World::start().await;
    app.send([xp("a", 8), xp("Z", 8), xp("å", 8), xp("d", 1), xp("zero", 0), xp("nought", 0)]).await;
    assert_eq!(lines(&app.ranking("user_id=d&limit=2").await), "1 Z 8, 1 a 8");
    assert_eq!(lines(&app.ranking("user_id=d&limit=2&offset=2").await), "1 å 8, 4 d 1");
    assert_eq!(lines(&app.ranking("user_id=d&offset=4").await), "5 nought 0, 5 zero 0");
    let past_the_end = app.ranking("user_id=d&offset=99999999999").await;
    assert_eq!((lines(&past_the_end), &past_the_end["me"]["rank"]), (String::new(), &json!(4)));
}

#[tokio::test]
async fn zero_points_join_without_moving_anyone() {
    let (_world, app) = World::start().await;
    app.send([xp("x", 0), xp("y", 0)]).await;
    assert_eq!(app.top("weekly", "current").await, "1 x 0, 1 y 0");
    app.send([xp("x", 5), xp("y", 3)]).await;
    app.send([xp("y", 0)]).await;
    let ranking = app.ranking("user_id=y").await;
    assert_eq!((lines(&ranking).as_str(), &ranking["me"]["rank"]), ("1 x 5, 2 y 3", &json!(2)));
    assert_eq!(app.ranking("user_id=new").await["me"], json!({"rank": null, "user_id": "new", "points": 0}));
}

#[tokio::test]
async fn around_keeps_the_page_full() {
    let (_world, app) = World::start().await;
    app.send((1..=10).map(|rank| xp(rank, 100 - rank))).await;
    for (caller, limit, ranks) in
        [("2", 4, 1..=4), ("5", 3, 4..=6), ("10", 4, 7..=10), ("5", 50, 1..=10), ("new", 2, 1..=2)]
    {
        let ranking = app.ranking(&format!("user_id={caller}&around=true&limit={limit}")).await;
        let found: Vec<&Value> = ranking["entries"].as_array().unwrap().iter().map(|entry| &entry["rank"]).collect();
        assert_eq!(json!(found), json!(ranks.collect::<Vec<_>>()), "around {caller}");
    }
}

#[tokio::test]
async fn friends_are_ranked_across_groups() {
    let (_world, app) = World::start().await;
    app.put_board("weekly", json!({"total_groups": 1000})).await;
    app.send([xp("me", 5), xp("a,b", 9), xp("c", 5), xp("stranger", 99)]).await;
    let ranking = app.ranking("user_id=me&among=a,b&among=c&among=c&among=idle").await;
    assert_eq!((lines(&ranking).as_str(), &ranking["me"]["rank"]), ("1 a,b 9, 2 c 5, 2 me 5", &json!(2)));
    let crowd = "&among=x".repeat(201);
    app.get(&format!("/v1/boards/weekly/ranking?user_id=me{crowd}")).await.problem(400, "at most 200");
}

#[tokio::test]
async fn an_etag_is_the_same_on_every_instance_until_the_ranking_changes() {
    let (world, one) = World::start().await;
    one.send([xp("a", 1)]).await;
    let (two, path) = (world.instance(&[]).await, "/v1/boards/weekly/ranking?user_id=a");
    let etag = one.get(path).await.header("etag").to_owned();
    for held in [etag.clone(), format!("\"other\", W/{etag}")] {
        let reply = Reply::to(two.request("GET", path).header("if-none-match", held)).await;
        assert_eq!((reply.status, reply.header("etag"), reply.text.as_str()), (304, etag.as_str(), ""));
    }
    two.send([xp("b", 1)]).await;
    assert_eq!(Reply::to(two.request("GET", path).header("if-none-match", etag)).await.status, 200);
}

#[tokio::test]
async fn a_304_has_the_etag_and_vary_of_its_200() {
    let (_world, app) = World::start().await;
    app.put_board("weekly", json!({"group_size": null})).await;
    app.send((0..1_000).map(|user| xp(user, 1))).await;
    for (limit, encoding, is_weak, vary) in [
        (1_000, "gzip", true, "accept-encoding"),
        (1_000, "identity", false, "accept-encoding"),
        (30, "gzip", false, ""),
    ] {
        let path = format!("/v1/boards/weekly/ranking?user_id=1&limit={limit}");
        let ask = || app.request("GET", &path).header("accept-encoding", encoding);
        let page = Reply::to(ask()).await;
        let etag = page.header("etag");
        assert_eq!((etag.starts_with("W/"), page.header("vary")), (is_weak, vary));
        let unchanged = Reply::to(ask().header("if-none-match", etag)).await;
        assert_eq!((unchanged.status, unchanged.header("etag"), unchanged.header("vary")), (304, etag, vary));
        assert_eq!((unchanged.header("content-encoding"), unchanged.text.as_str()), ("", ""));
    }
}

#[tokio::test]
async fn history_lists_past_periods_newest_first() {
    let (_world, app) = World::start().await;
    let (w49, w50, w51) = ("2026-12-01T00:00:00Z", "2026-12-08T00:00:00Z", "2026-12-15T00:00:00Z");
    app.send([xp("a", 1), xp_at("a", 3, w51), xp_at("b", 4, w51), xp_at("b", 1, w50), xp_at("a", 7, w49)]).await;
    let first = app.get("/v1/boards/weekly/history?user_id=a&limit=1").await.ok();
    let period = json!({"label": "2026-W51", "starts_at": "2026-12-14T00:00:00Z", "ends_at": "2026-12-21T00:00:00Z", "late_at": null, "closes_at": null, "final": false});
    let result = json!({"period": period, "group": {"id": 0, "first_group": 0, "total_groups": 1, "players": 2}, "me": {"rank": 2, "user_id": "a", "points": 3}});
    assert_eq!(first, json!({"periods": [result], "next": "2026-W51"}));
    let last = app.get("/v1/boards/weekly/history?user_id=a&limit=1&before=2026-W51").await.ok();
    assert_eq!((&last["periods"][0]["period"]["label"], &last["next"]), (&json!("2026-W49"), &Value::Null));
}

#[tokio::test]
async fn standings_are_a_prize_list_that_is_safe_in_a_spreadsheet() {
    let (_world, app) = World::start().await;
    app.send([xp("=1+1", 9), xp("a;=b,\"c\"", 5), xp("d", 5), xp("e", -1)]).await;
    let prizes = app.get("/v1/boards/weekly/standings?max_rank=2").await.text;
    let rows: Vec<Value> = prizes.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        rows[0],
        json!({"board": "weekly", "period": "2026-W52", "group_id": 0, "rank": 1, "user_id": "=1+1", "points": 9})
    );
    assert_eq!(rows.len(), 3);

    let csv = Reply::to(app.request("GET", "/v1/boards/weekly/standings").header("accept", "text/csv")).await.text;
    let expected = "board,period,group_id,rank,user_id,points\nweekly,2026-W52,0,1,'=1+1,9\n\
                    weekly,2026-W52,0,2,\"a;=b,\"\"c\"\"\",5\nweekly,2026-W52,0,2,d,5\nweekly,2026-W52,0,4,e,-1\n";
    assert_eq!(csv, expected);
    assert_eq!(app.get("/v1/boards/weekly/standings?format=csv&period=previous").await.text.lines().count(), 1);
}

#[tokio::test]
async fn bad_parameters_are_refused_by_name() {
    let (_world, app) = World::start().await;
    for (query, cause) in [
        ("", "user_id: is required"),
        ("user_id=", "user_id: has no value"),
        ("user_id=a%00", "user_id: must not hold control"),
        ("user_id=a&user_id=b", "user_id: is given more than once"),
        ("user_id=a&limit=99999999999", "limit: is too large"),
        ("user_id=a&limt=5", "limt"),
        ("user_id=a&limit=0", "limit: must be 1 to 1000"),
        ("user_id=a&limit=1001", "limit: must be 1 to 1000"),
        ("user_id=a&offset=-1", "offset: must be a whole number, and not negative"),
        ("user_id=a&around=yes", "around"),
        ("user_id=a&around=true&offset=5", "offset: cannot be combined"),
        ("user_id=a&period=2025-W53", "period: no such week"),
    ] {
        app.get(&format!("/v1/boards/weekly/ranking?{query}")).await.problem(400, cause);
    }
    app.get("/v1/boards/nope/ranking?user_id=a").await.problem(404, "nope");
    app.get("/v1/boards/a%00b").await.problem(404, "no board");
    app.get("/v1/boards/weekly/groups/-1").await.problem(400, "id: must be a group's number");
    app.anonymous().get("/v1/boards/weekly/groups/0?period=").await.problem(401, "");
    app.get("/v2").await.problem(404, "no route");
    app.get("/v1/events").await.problem(405, "method");
}

#[tokio::test]
async fn a_large_group_is_paged_like_a_small_one() {
    let (_world, app) = World::start().await;
    app.put_board("weekly", json!({"group_size": null})).await;
    app.send((0..1_500).map(|user| xp(format!("u{user:04}"), 1_000 - user / 3))).await;
    let ranking = app.ranking("user_id=u0750&around=true&limit=3").await;
    assert_eq!(lines(&ranking), "748 u0749 751, 751 u0750 750, 751 u0751 750");
    assert_eq!(ranking["group"], json!({"id": 0, "first_group": 0, "total_groups": 1, "players": 1_500}));
    app.send([xp("u0750", 1_000)]).await;
    eventually("the change shows", async || app.ranking("user_id=u0750").await["me"]["rank"] == 1).await;
}
