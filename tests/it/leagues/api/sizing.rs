//! How many groups a period or a league gets without waves.

use chrono::TimeDelta;
use serde_json::json;

use crate::leagues::*;

fn weeks_from_now(weeks: usize) -> String {
    (time(NOW) + TimeDelta::weeks(weeks as i64)).to_rfc3339()
}

async fn total_groups(app: &Api, user: &str) -> u64 {
    let ranking = ranking_of(app, user).await;
    group_by_formula(&ranking);
    ranking["group"]["total_groups"].as_u64().unwrap()
}

#[tokio::test]
async fn a_spike_and_a_holiday_spoil_no_week() {
    let (world, app) = start(json!({"group_size": 30})).await;
    for (week, players) in [1_000, 1_000, 1_000, 3_000, 1_200, 600, 1_100].into_iter().enumerate() {
        world.set_time(&weeks_from_now(week));
        app.send((0..players).map(|user| xp(user, 1))).await;
        app.settle().await;
        let mean = players / total_groups(&app, "0").await;
        assert!((14..=60).contains(&mean), "week {week} has a mean of {mean}");
    }
}

#[tokio::test]
async fn a_period_takes_the_median_of_three_or_the_largest_if_one_was_empty() {
    let (world, app) = start(json!({"group_size": 10, "expected_players": 30, "auto_split": false})).await;
    let weeks = [(200, 3), (50, 20), (80, 20), (10, 8), (10, 5), (0, 3)];
    for (week, (players, expected)) in weeks.into_iter().enumerate() {
        world.set_time(&weeks_from_now(week));
        assert_eq!(total_groups(&app, "0").await, expected, "week {week}");
        if players > 0 {
            app.send((0..players).map(|user| xp(user, 1))).await;
        }
    }
}

#[tokio::test]
async fn each_league_splits_and_is_sized_by_its_own_players() {
    let (world, app) = start(with(hashed_leagues(), json!({"expected_players": 20}))).await;
    // Equal ranks without points keep everybody in their league.
    play(&app, "b", &[0; 30]).await;
    play_in(&app, "silver", "s", &[0; 20]).await;
    play_in(&app, "gold", "g", &[0; 5]).await;
    let counts =
        async || [total_groups(&app, "b0").await, total_groups(&app, "s0").await, total_groups(&app, "g0").await];
    app.settle().await;
    assert_eq!(counts().await, [2, 1, 1], "a mean of exactly twice the size stays");

    let mut stream = app.stream("/v1/boards/weekly/ranking/stream?user_id=s0").await;
    play_in(&app, "silver", "more", &[0; 30]).await;
    app.settle().await;
    assert_eq!(counts().await, [2, 5, 1]);
    assert_eq!(stream.until(|ranking| ranking["group"]["total_groups"] == 5).await, ranking_of(&app, "s0").await);
    let leagues = "SELECT league, count(*), count(DISTINCT group_id) FROM weekboard.standings GROUP BY 1 ORDER BY 2";
    assert_eq!(world.sql(leagues).await, "gold 5 1, bronze 30 2, silver 50 5");
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.group_stats").await, "8", "no two leagues share a group");
    assert_eq!(world.sql("SELECT total_groups FROM weekboard.periods WHERE period = '2026-W52'").await, "8");
    world.verify().await;

    settle_at(&world, &app, CLOSES_AT).await;
    assert_eq!(counts().await, [3, 5, 1]);
}
