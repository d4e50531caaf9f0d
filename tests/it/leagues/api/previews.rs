//! A preview says what its rebuild then does, and a reopening can put leagues right.

use serde_json::json;

use crate::leagues::*;

fn reopening() -> Value {
    json!({"from": WEEK, "to": WEEK, "reopen": true})
}

async fn preview(app: &Api, board: &str, query: &str, order: &Value) -> Value {
    app.call("POST", &format!("/v1/boards/{board}/previews{query}"), order).await.ok()
}

/// Each as `user old_rank new_rank old_outcome new_outcome`.
fn changes(list: &Value) -> String {
    let fields = ["user_id", "old_rank", "new_rank", "old_outcome", "new_outcome"];
    let line = |mover: &Value| fields.map(|field| mover[field].to_string().replace('"', "")).join(" ");
    Vec::from_iter(list.as_array().unwrap().iter().map(line)).join(", ")
}

#[tokio::test]
async fn a_late_newcomer_who_takes_first_place_costs_the_third_a_prize() {
    for settings in both_kinds() {
        let (world, app) = start(settings).await;
        play(&app, "b", &TEN[..9]).await;
        settle_at(&world, &app, CLOSES_AT).await;
        app.send([xp_at("new", 500, SUNDAY)]).await;
        let previewed = preview(&app, "weekly", "?limit=4", &reopening()).await;
        let week = &previewed["periods"][0];
        assert_eq!([&week["rising"], &week["falling"], &week["other_changes_total"]], [1, 9, 6]);
        let top = "new null 1 null promoted, b0 1 2 promoted promoted, b1 2 3 promoted promoted, b2 3 4 promoted stays";
        assert_eq!(changes(&week["top_changes"]), top);
        assert_eq!(week["other_changes"].as_array().unwrap().len(), 4);

        let printed =
            world.cli(&["rebuild", "--from", WEEK, "--to", WEEK, "--reopen", "--dry-run", "--limit", "4"]).await.ok();
        let headings = Vec::from_iter(printed.lines().filter(|line| line.ends_with(':')));
        assert_eq!(headings[..2], ["Top threes and outcomes:", "Other moves, cut to 4 of 6:"]);
        assert!(
            printed.contains("promoted → stays")
                && printed.ends_with(&format!("preview_id: {}\n", previewed["preview_id"].as_str().unwrap())),
            "{printed}"
        );
        app.job("weekly", "rebuilds", with(reopening(), json!({"preview_id": previewed["preview_id"]}))).await;
        assert!(app.top("weekly", WEEK).await.starts_with("1 new 500, 2 b0 100, 3 b1 90, 4 b2 80"));
    }
}

#[tokio::test]
async fn a_rebuild_stops_at_the_first_final_period_that_no_longer_comes_out_as_previewed() {
    let (world, app) = start(leagues_in_waves()).await;
    play(&app, "b", &TEN).await;
    settle_at(&world, &app, CLOSES_AT).await;
    app.send([xp("b8", 5), xp("b9", 4), xp_at("b9", 500, SUNDAY)]).await;
    settle_at(&world, &app, NEXT_CLOSES_AT).await;
    let order = with(reopening(), json!({"to": "previous"}));
    let named = with(order.clone(), json!({"preview_id": preview(&app, "weekly", "", &order).await["preview_id"]}));
    let refused =
        async |change: Value| app.call("POST", "/v1/boards/weekly/rebuilds", with(named.clone(), change)).await;
    refused(json!({"to": WEEK})).await.problem(409, "other periods or other rules");
    refused(json!({"preview_id": "pv_0"})).await.problem(409, "there is no preview");

    app.send([xp_at("b9", 2, "2026-12-30T00:00:00Z")]).await;
    let job = app.order_rebuild("weekly", named).await;
    app.settle().await;
    let job = app.get(&job).await.ok();
    assert!(job["error"].as_str().unwrap().contains("2026-W53 no longer comes out as previewed"), "{job}");
    assert_eq!(world.sql("SELECT results_version FROM weekboard.periods ORDER BY period").await, "2, 1");
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.webhook_deliveries").await, "3");
    assert_eq!(app.top("weekly", "2026-W53").await, "1 b8 5, 2 b9 4");
    world.verify().await;
}

#[tokio::test]
async fn a_reopening_moves_a_cheat_down_and_the_next_player_up() {
    for settings in both_kinds() {
        let (world, app) = start(settings).await;
        play(&app, "b", &TEN).await;
        settle_at(&world, &app, CLOSES_AT).await;
        place(&app, "silver", ["b1"]).await;
        app.send([xp("b0", 7), xp("b1", 6), xp("b3", 5), xp("b9", 4)]).await;
        for cheat in ["b0", "b1"] {
            on_user(&app, "DELETE", &format!("{cheat}/events/first")).await;
        }
        let moving = with(reopening(), json!({"move_players": true}));
        let wrong = json!([{"user_id": "b0", "league": "silver", "due": "bronze"}, {"user_id": "b3", "league": "bronze", "due": "silver"}]);
        for order in [reopening(), with(moving.clone(), json!({"to": "current"}))] {
            let mut previewed = preview(&app, "weekly", "", &order).await;
            previewed["misplaced"].as_array_mut().unwrap().sort_by_key(|user| user["user_id"].to_string());
            assert_eq!((&previewed["misplaced_total"], &previewed["misplaced"]), (&json!(2), &wrong));
        }
        let alone = json!({"from": WEEK, "to": WEEK, "move_players": true});
        app.call("POST", "/v1/boards/weekly/rebuilds", alone).await.problem(422, "needs reopen");

        app.job("weekly", "rebuilds", moving).await;
        assert_eq!(leagues_of(&app, &["b0", "b1", "b3", "b9"]).await, "bronze silver silver bronze");
        assert_eq!(lines(&ranking_of(&app, "b3").await), "1 b1 6, 2 b3 5");
        assert_eq!(lines(&ranking_of(&app, "b0").await), "1 b0 7, 2 b9 4");
        world.verify().await;
    }
}

#[tokio::test]
async fn a_new_boards_history_comes_out_as_previewed_though_each_week_is_sized_by_the_last() {
    for settings in [
        hashed_leagues(),
        with(hashed_leagues(), waves(2)),
        json!({"group_size": 10, "close_after": 600, "carry_over": 0.5}),
    ] {
        let (world, app) = World::start().await;
        for (week, day) in [(1, "01"), (2, "08"), (3, "15")] {
            let players = (0..40 * week).filter(|user| (user + week) % 7 != 0);
            app.send(players.map(|user| xp_at(user, user * (week + 4) % 53, &format!("2026-12-{day}T12:00:00Z"))))
                .await;
        }
        app.put_board("replayed", settings.clone()).await;
        if settings["leagues"].is_array() {
            app.call("POST", "/v1/boards/replayed/placements", json!([{"user_id": "3", "league": "gold"}])).await.ok();
        }
        app.settle().await;
        let order = json!({"from": "2026-W49", "to": "2026-W51", "reopen": true});
        let previewed = preview(&app, "replayed", "?limit=1000", &order).await;
        assert_eq!(previewed["carry_runs_on"], settings["leagues"].is_null());
        app.job("replayed", "rebuilds", with(order, json!({"preview_id": previewed["preview_id"]}))).await;

        let last = &previewed["periods"][2];
        let movers = ["top_changes", "other_changes"].iter().flat_map(|list| last[list].as_array().unwrap());
        let line = |mover: &Value| {
            format!("{} {} {} {}", mover["user_id"], mover["group_id"], mover["new_rank"], mover["new_outcome"])
        };
        let mut said = Vec::from_iter(movers.map(|mover| line(mover).replace('"', "")));
        said.sort();
        let stored = "SELECT user_id, group_id, rank, outcome FROM weekboard.standings \
                      WHERE board = 'replayed' AND period = '2026-W51' ORDER BY 1";
        assert_eq!(said.join(", "), world.sql(stored).await);
        assert!(said.len() > 100);
    }
}
