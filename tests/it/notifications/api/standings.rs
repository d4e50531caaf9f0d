//! The filters and lines of `standings`, and the league in a receipt.

use super::*;

async fn csv(app: &Api, query: &str) -> String {
    let reply = app.get(&format!("/v1/boards/weekly/standings?format=csv&{query}")).await;
    reply.ok();
    reply.text.replace("weekly,2026-W52,", "")
}

#[tokio::test]
async fn filters_pick_rows_and_lines_are_those_of_the_whole_group() {
    let scene = Scene::new(with(leagues(), json!({"segment_by": "region"}))).await;
    let (app, header) = (&scene.app, "board,period,group_id,rank,user_id,points,league,outcome,segment");
    scene.call("PUT", "users/eve/attributes", json!({"region": "kr"})).await;
    score(app, &[("eve", 5)]).await;
    assert_eq!(csv(app, "league=bronze").await, format!("{header}\n1,1,eve,5,bronze,promoted,kr\n"));
    assert_eq!(csv(app, "segment=kr").await, csv(app, "league=bronze").await);
    assert_eq!(csv(app, "segment=kr&league=silver").await, format!("{header}\n"));
    let header = format!("{header},promote_points,stay_points");
    assert_eq!(csv(app, "outcome=demoted&lines=true").await, format!("{header}\n0,4,dan,10,silver,demoted,,40,20\n"));
    assert_eq!(csv(app, "segment=kr&lines=true").await, format!("{header}\n1,1,eve,5,bronze,promoted,kr,5,\n"));

    // A gap holds its place, and so its line.
    scene.news_after(60 * 3_600 + 600).await;
    scene.call("DELETE", "users/ann", "").await;
    let row = &app.get("/v1/boards/weekly/standings.json?period=previous&lines=true&outcome=stays").await.ok()[0];
    assert_eq!(json!([row["user_id"], row["promote_points"], row["stay_points"]]), json!(["bob", 40, 20]));
}

#[tokio::test]
async fn a_filter_that_can_match_nothing_is_refused() {
    let scene = Scene::new(leagues()).await;
    scene.app.put_board("plain", json!({})).await;
    score(&scene.app, &[("ann", 1)]).await;
    for (query, cause) in [
        ("weekly/standings?league=Silver", r#""Silver" is not one of bronze, silver, gold"#),
        ("weekly/standings?outcome=stayed", "`promoted`, `demoted`, `stays`"),
        ("weekly/standings?segment=kr", "weekly has no segments"),
        ("plain/standings?league=gold", "plain has no leagues"),
        ("plain/standings?outcome=stays", "plain has no leagues"),
    ] {
        scene.app.get(&format!("/v1/boards/{query}")).await.problem(400, cause);
    }
    let rows = scene.app.get("/v1/boards/plain/standings?lines=true").await.text;
    assert!(rows.ends_with("\"points\":1,\"promote_points\":null,\"stay_points\":null}\n"), "{rows}");
}

#[tokio::test]
async fn a_receipt_has_the_league_and_both_outcomes() {
    let scene = Scene::new(with(leagues(), json!({"group_size": 5}))).await;
    let receipt = async |points: &[(&str, i64)]| {
        let events = Value::from_iter(points.iter().map(|(user, points)| xp(user, *points)));
        let receipt = scene.app.call("POST", "/v1/events?return=standings", events).await.ok();
        let fields = |item: &Value| json!([item["user_id"], item["league"], item["outcome_before"], item["outcome"]]);
        Value::from_iter(receipt["standings"].as_array().unwrap().iter().map(fields))
    };
    // Nobody went down from a group of four.
    place_in_silver(&scene.app, &["eve"]).await;
    assert_eq!(
        receipt(&[("dan", 1), ("eve", 50)]).await,
        json!([["dan", "silver", "stays", "demoted"], ["eve", "silver", null, "promoted"]])
    );
    assert_eq!(receipt(&[("dan", 50)]).await, json!([["dan", "silver", "demoted", "promoted"]]));
    scene.call("PUT", "boards/weekly/opt-outs/cat", "").await;
    assert_eq!(receipt(&[("cat", 99)]).await, json!([["cat", "silver", "demoted", "demoted"]]));
}
