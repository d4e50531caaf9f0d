//! Reopening a league's period, and playing the ledger's history through a new board.

use serde_json::json;

use crate::leagues::*;

#[tokio::test]
async fn a_reopening_changes_outcomes_and_no_place_that_is_taken() {
    for settings in both_kinds() {
        let (world, app) = start(settings).await;
        play(&app, "b", &TEN).await;
        settle_at(&world, &app, CLOSES_AT).await;
        app.send([xp("b2", 1), xp("b8", 1)]).await;
        assert_eq!(app.send([xp_at("b8", 500, SUNDAY), xp_at("b9", 500, SUNDAY)]).await["late"], 2);
        app.job("weekly", "rebuilds", json!({"from": WEEK, "to": "current", "reopen": true})).await;
        let promoted =
            "SELECT user_id FROM weekboard.standings WHERE period = '2026-W52' AND outcome = 'promoted' ORDER BY rank";
        assert_eq!(world.sql(promoted).await, "b8, b9, b0");
        app.send([xp("b1", 1), xp("b9", 1)]).await;
        assert_eq!(leagues_of(&app, &["b2", "b8"]).await, "silver bronze", "placed before the reopening");
        assert_eq!(leagues_of(&app, &["b1", "b9"]).await, "bronze silver", "placed after it");
        world.verify().await;
    }
}

#[tokio::test]
async fn a_new_board_plays_history_as_if_it_had_been_there() {
    for settings in both_kinds() {
        let (world, app) = start_at("2026-12-01T12:00:00Z", settings.clone()).await;
        for (week, tuesday) in [(0, "01"), (1, "08"), (2, "15"), (3, "22")] {
            settle_at(&world, &app, &format!("2026-12-{tuesday}T12:00:00Z")).await;
            // Everybody sits a week out now and then, and user 0 always wins.
            let active = (0..10).filter(|user| *user == 0 || (user + week) % 5 != 0);
            app.send(active.map(|user| xp(user, if user == 0 { 99 } else { (user * (week + 3)) % 11 }))).await;
        }
        app.put_board("replayed", settings).await;
        app.settle().await;
        let weeks = json!({"from": "2026-W49", "to": WEEK});
        app.call("POST", "/v1/boards/replayed/rebuilds", &weeks).await.problem(409, "\"reopen\": true");
        app.job("replayed", "rebuilds", with(weeks, json!({"reopen": true}))).await;

        let standings = async |board: &str| {
            let columns = "period, user_id, league, rank, points, outcome";
            world.sql(&format!("SELECT {columns} FROM weekboard.standings WHERE board = '{board}' ORDER BY 1, 2")).await
        };
        assert_eq!(standings("replayed").await, standings("weekly").await);
        let climb = "SELECT league FROM weekboard.standings WHERE board = 'replayed' AND user_id = '0' ORDER BY period";
        assert_eq!(world.sql(climb).await, "bronze, silver, gold, gold");
        world.verify().await;
    }
}
