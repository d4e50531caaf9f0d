//! Who goes up and down, by every way of reading it.

use serde_json::json;

use crate::leagues::*;

/// `s2` shares the last rank that goes up, and `s7` the last that stays.
const TIED: [i64; 10] = [100, 90, 90, 70, 60, 50, 40, 40, 20, 10];

#[tokio::test]
async fn zones_follow_ranks_and_shrink_with_the_group() {
    let (world, app) = start(leagues_in_waves()).await;
    for (name, level, prefix, points, expected, promote_rank, demote_rank) in [
        ("silver", 1, "tied", &TIED[..], "+++=====--", Some(2), Some(8)),
        ("silver", 1, "few", &[9, 8, 7, 6], "+==-", Some(1), Some(4)),
        ("bronze", 0, "idle", &[5, 0, 0, 0, 0, 0, 0, 0, 0, 0], "+=========", Some(3), None),
        ("gold", 2, "top", &[3, 2, 1], "===", None, None),
    ] {
        play_in(&app, name, prefix, points).await;
        let ranking = ranking_of(&app, &format!("{prefix}0")).await;
        assert_eq!(outcomes(&ranking["entries"]), expected, "{prefix}");
        let league = json!({"name": name, "level": level, "promote_rank": promote_rank, "demote_rank": demote_rank, "provisional": false});
        assert_eq!(with(ranking["league"].clone(), league), ranking["league"]);
        let view = format!(
            "SELECT json_agg(s ORDER BY rank, user_id) FROM weekboard.ranking_of('weekly', '{WEEK}', '{prefix}0') s \
             WHERE league = '{name}'"
        );
        assert_eq!(outcomes(&world.sql(&view).await.parse().unwrap()), expected, "{prefix} in SQL");
    }
    settle_at(&world, &app, CLOSES_AT).await;
    let users = ["tied2", "tied7", "tied8", "few0", "few3", "idle0", "idle1", "top2", "newcomer"];
    let expected = "gold silver bronze gold bronze silver bronze gold bronze";
    assert_eq!(leagues_of(&app, &users).await, expected, "before they score");
    app.send(users.map(|user| xp(user, 1))).await;
    assert_eq!(leagues_of(&app, &users).await, expected);
    assert_eq!(lines(&ranking_of(&app, "few0").await), "1 few0 1, 1 tied2 1, 1 top2 1");
    world.verify().await;
}

#[tokio::test]
async fn pages_history_and_exports_give_the_same_outcomes() {
    for settings in both_kinds() {
        let (world, app) = start(settings).await;
        play_in(&app, "silver", "s", &TIED).await;
        for now in [IN_GRACE, CLOSES_AT] {
            settle_at(&world, &app, now).await;
            let page = app.ranking(&format!("period={WEEK}&user_id=s2&offset=7&limit=2")).await;
            assert_eq!((outcomes(&page["entries"]).as_str(), &page["me"]["outcome"]), ("=-", &json!("promoted")));
            let id = group_by_formula(&page);
            let group = app.get(&format!("/v1/boards/weekly/groups/{id}?period={WEEK}")).await.ok();
            assert_eq!(outcomes(&group["entries"]), "+++=====--");
            assert_eq!(group["league"], with(page["league"].clone(), json!({"reason": null})));

            let history = app.get("/v1/boards/weekly/history?user_id=s2").await.ok();
            for field in ["me", "group", "league"] {
                assert_eq!(history["periods"][0][field], page[field], "{field} in {history}");
            }

            let path = format!("/v1/boards/weekly/standings?period={WEEK}");
            let rows: Value = app.get(&path).await.text.lines().map(|row| row.parse::<Value>().unwrap()).collect();
            assert_eq!((outcomes(&rows).as_str(), &rows[0]["league"]), ("+++=====--", &json!("silver")));
            let csv = app.get(&format!("{path}&format=csv&min_points=100")).await.text;
            let row = format!("weekly,{WEEK},{id},1,s0,100,silver,promoted");
            assert_eq!(Vec::from_iter(csv.lines()), ["board,period,group_id,rank,user_id,points,league,outcome", &row]);
        }
    }
}

#[tokio::test]
async fn waves_alone_give_no_league_and_no_outcome() {
    let (world, app) = start(waves(1)).await;
    app.send([xp("owl", 5)]).await;
    let ranking = ranking_of(&app, "owl").await;
    assert_eq!((&ranking["league"], ranking["me"].get("outcome")), (&Value::Null, None));
    let csv = app.get("/v1/boards/weekly/standings?format=csv").await.text;
    assert_eq!(csv.lines().next(), Some("board,period,group_id,rank,user_id,points"));
    assert_eq!(world.sql("SELECT league, outcome FROM weekboard.standings").await, "null null");
}

#[tokio::test]
async fn friends_are_ranked_across_leagues_without_outcomes() {
    for settings in both_kinds() {
        let (_world, app) = start(settings).await;
        play(&app, "b", &[30, 99]).await;
        play_in(&app, "silver", "s", &[20]).await;
        play_in(&app, "gold", "g", &[10]).await;
        let friends = app.ranking("user_id=s0&among=b0&among=g0&among=idle").await;
        assert_eq!((lines(&friends).as_str(), &friends["me"]["rank"]), ("1 b0 30, 2 s0 20, 3 g0 10", &json!(2)));
        assert!(!friends.to_string().contains("outcome"), "{friends}");
        assert_eq!(lines(&app.ranking("user_id=idle&among=b0&among=g0").await), "1 b0 30, 2 g0 10");
    }
}

#[tokio::test]
async fn a_league_outlasts_idle_weeks_and_the_dropping_of_its_period() {
    for settings in both_kinds() {
        let (world, app) = start_at("2026-12-09T12:00:00Z", with(settings, json!({"keep_periods": 2}))).await;
        play(&app, "b", &TEN).await;
        play_in(&app, "gold", "g", &TEN).await;
        for monday in ["2026-12-14T00:10:00Z", "2026-12-21T00:10:00Z", CLOSES_AT] {
            settle_at(&world, &app, monday).await;
        }
        assert_eq!(world.sql("SELECT count(*) FROM weekboard.standings").await, "0", "2026-W50 is dropped");
        let users = ["b0", "b3", "g0", "g9"];
        assert_eq!(leagues_of(&app, &users).await, "silver bronze gold silver", "before they score");
        app.send(users.map(|user| xp(user, 1))).await;
        assert_eq!(leagues_of(&app, &users).await, "silver bronze gold silver");
        world.verify().await;
    }
}
