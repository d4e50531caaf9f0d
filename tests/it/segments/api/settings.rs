use crate::segments::*;

#[tokio::test]
async fn what_segments_cannot_go_with_is_refused() {
    let (_world, app) = start(one_ranking_each()).await;
    for (settings, cause) in [
        (json!({"segment_by": "region"}), "segment_by: needs groups_per_wave"),
        (with(by_region(), json!({"groups_per_wave": null})), "segment_by: needs groups_per_wave"),
        (with(one_ranking_each(), json!({"total_groups": 2})), "segment_by: cannot be combined with total_groups"),
        (with(one_ranking_each(), json!({"carry_over": 0.5})), "segment_by: cannot be combined with carry_over"),
        (with(by_region(), json!({"carry_over": 0.5})), "cannot be combined with carry_over"),
        (with(by_region(), json!({"segment_by": ""})), "segment_by: must be 1 to 64 bytes"),
        (with(by_region(), json!({"segment_by": ["region", "age"]})), "segment_by: invalid type"),
    ] {
        app.call("PUT", "/v1/boards/other", settings).await.problem(422, cause);
    }
    let regroup = json!({"period": "current", "total_groups": 2});
    app.call("POST", "/v1/boards/weekly/regroups", regroup).await.problem(409, "segments");
    let rebuild = json!({"from": "current", "to": "current", "carry_over": 0.5});
    app.call("POST", "/v1/boards/weekly/rebuilds", rebuild).await.problem(422, "segment_by");
}

#[tokio::test]
async fn a_board_without_scores_gets_its_segments_at_once_though_it_has_been_read() {
    let (world, app) = World::start().await;
    app.ranking("user_id=ant").await;
    assert_eq!(app.put_board("weekly", by_region()).await["effective_from"]["label"], WEEK);
    set_region(&app, "children", &["ant"]).await;
    app.send([xp("ant", 1), xp("bat", 1)]).await;
    assert_eq!(groups(&world, WEEK).await, "children ant, null bat");
}

#[tokio::test]
async fn another_attribute_holds_for_later_periods_and_not_on_a_protected_board() {
    let (world, app) = start(with(one_ranking_each(), json!({"protected": true}))).await;
    let patch = async |change: Value| app.call("PATCH", "/v1/boards/weekly", change).await;
    app.send([xp("ant", 1), xp("bat", 1)]).await;
    for change in [json!({"segment_by": "age"}), json!({"segment_by": null, "protected": false})] {
        patch(change).await.problem(409, "to change its segment_by");
    }
    patch(json!({"protected": false})).await.ok();
    assert_eq!(patch(json!({"segment_by": "age"})).await.ok()["effective_from"]["label"], "2026-W53");

    app.call("PUT", "/v1/users/ant/attributes", json!({"region": "kr", "age": "child"})).await.ok();
    app.settle().await;
    world.set_time(CLOSES_AT);
    app.send([xp("ant", 1), xp("bat", 1)]).await;
    assert_eq!(
        [groups(&world, WEEK).await, groups(&world, "2026-W53").await],
        ["null bat, kr ant", "child ant, null bat"]
    );
    world.verify().await;
}
