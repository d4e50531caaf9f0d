//! What work costs must not depend on how much history there is. These count PostgreSQL's buffers, and time nothing.

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::support::*;

/// Idle background work reads the tables of boards and periods, as often as time allows, so those are left out.
/// So is the ledger: its index by time points at ranges of 128 pages, and one range holds all that these tests send.
const USER_TABLES: &str =
    "relname IN ('scores', 'group_ranges', 'placements', 'retained_leagues', 'users', 'opt_outs')";
const PERIOD_TABLES: &str = "relname LIKE '%period%'";
const USERS: usize = 30;

/// Without the default board, and without the reads of autovacuum.
async fn quiet_world() -> World {
    let (world, app) = World::start().await;
    app.call("DELETE", "/v1/boards/weekly", "").await.ok();
    for table in world.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'weekboard'").await.split(", ") {
        world.sql(&format!("ALTER TABLE weekboard.{table} SET (autovacuum_enabled = false)")).await;
    }
    world
}

async fn buffers_so_far(world: &World, tables: &str) -> u64 {
    let sum = "sum(heap_blks_read + heap_blks_hit + idx_blks_read + idx_blks_hit)";
    world.statistic(&format!("SELECT {sum} FROM pg_statio_user_tables WHERE {tables}")).await
}

/// The buffers that `work` takes on an instance that has just started.
async fn buffers(world: &World, work: impl AsyncFnOnce(&Instance)) -> u64 {
    let before = buffers_so_far(world, USER_TABLES).await;
    work(&world.instance(&["--redis-url", ""]).await).await;
    buffers_so_far(world, USER_TABLES).await - before
}

#[track_caller]
fn assert_grows_at_most(factor: f64, small: u64, large: u64, what: &str) {
    println!("{what}: {small} and {large} buffers");
    assert!(small > 0 && large as f64 <= small as f64 * factor, "{what} took {small} buffers, and then {large}");
}

fn leagues(window: &str) -> Value {
    let leagues = json!([{"name": "low", "promote": 7}, {"name": "high", "demote": 5}]);
    json!({"window": window, "groups_per_wave": 1, "close_after": 0, "leagues": leagues, "kinds": ["xp"]})
}

fn round_of_play(at: &str, round: usize) -> impl Iterator<Item = Value> {
    (0..USERS).map(move |user| xp_at(user, ((user + round) % USERS) as i64, at))
}

async fn costs_after_hours_of_leagues(hours: usize) -> [u64; 6] {
    let world = quiet_world().await;
    let ago = |hours: usize| (time(NOW) - TimeDelta::hours(hours as i64)).to_rfc3339();
    let app = world.instance(&[]).await;
    app.put_board("hourly", leagues("hour")).await;
    app.put_board("weekly", with(leagues("week"), json!({"kinds": ["other"]}))).await;
    app.send((1..=hours).flat_map(|hour| Vec::from_iter(round_of_play(&ago(hour), hour)))).await;
    let past = json!({"from": format!("{}Z", &ago(hours)[..13]), "to": "previous", "reopen": true});
    app.job("hourly", "rebuilds", past.clone()).await;
    drop(app);
    world.sql("VACUUM ANALYZE").await;
    [
        buffers(&world, async |app| drop(app.job("hourly", "rebuilds", past).await)).await,
        buffers(&world, async |_| world.verify().await).await,
        buffers(&world, async |app| drop(app.ranking("user_id=7").await)).await,
        buffers(&world, async |app| drop(app.get("/v1/boards/hourly/ranking?user_id=7").await.ok())).await,
        buffers(&world, async |app| drop(app.send(round_of_play(NOW, 0)).await)).await,
        buffers(&world, async |app| drop(app.send(round_of_play(NOW, 1)).await)).await,
    ]
}

async fn costs_with_classes_and_opt_outs(count: usize) -> [u64; 4] {
    let world = quiet_world().await;
    let app = world.instance(&[]).await;
    app.put_board("weekly", json!({"segment_by": "class", "group_size": null, "close_after": 0})).await;
    let describe = |users: std::ops::Range<usize>, first_class: usize| {
        Value::from_iter(
            users.map(|user| json!({"user_id": user, "attributes": {"class": (first_class + user).to_string()}})),
        )
    };
    app.call("POST", "/v1/profiles", describe(0..count, 0)).await.ok();
    app.send((USERS..count).map(|user| xp(user, 1))).await;
    app.call("PUT", "/v1/boards/weekly/opt-outs/gone", "").await.ok();
    let more = "INSERT INTO weekboard.opt_outs (user_id, board_id, out_at, last_seated_in) SELECT user_id || n, board_id, out_at, ''";
    world.sql(&format!("{more} FROM weekboard.opt_outs, generate_series(1, {count}) AS n")).await;
    app.settle().await;
    drop(app);
    world.sql("VACUUM ANALYZE").await;
    [
        buffers(&world, async |app| drop(app.send(round_of_play(NOW, 0)).await)).await,
        buffers(&world, async |app| drop(app.ranking("user_id=7").await)).await,
        buffers(&world, async |app| {
            app.call("POST", "/v1/profiles", describe(0..2, USERS)).await.ok();
            app.settle().await;
        })
        .await,
        buffers(&world, async |app| {
            world.set_time("2026-12-28T00:00:01Z");
            app.send([xp(0, 1)]).await;
            app.settle().await;
        })
        .await,
    ]
}

#[tokio::test]
async fn nothing_is_done_for_each_segment_or_each_opt_out() {
    let (small, large) = tokio::join!(costs_with_classes_and_opt_outs(2_000), costs_with_classes_and_opt_outs(10_000));
    for (at, what) in ["first events", "a ranking", "two moves", "the turn and the close"].into_iter().enumerate() {
        assert_grows_at_most(1.6, small[at], large[at], what);
    }
}

#[tokio::test]
async fn leagues_cost_the_same_whatever_their_history() {
    let (small, large) = tokio::join!(costs_after_hours_of_leagues(40), costs_after_hours_of_leagues(200));
    let limits = [
        (6.5, "reopening five times the periods"),
        (6.5, "verifying five times the periods"),
        (1.5, "a ranking on another board, before scoring"),
        (1.5, "a ranking before scoring"),
        (1.5, "first events"),
        (1.5, "later events"),
    ];
    for (index, (factor, what)) in limits.into_iter().enumerate() {
        assert_grows_at_most(factor, small[index], large[index], what);
    }
}

#[tokio::test]
async fn first_events_on_many_league_boards_cost_the_same_every_week() {
    let world = quiet_world().await;
    let app = world.instance(&[]).await;
    for board in 0..12 {
        app.put_board(&format!("league-{board}"), leagues("week")).await;
    }
    drop(app);
    let mut costs = Vec::new();
    for week in 0..9 {
        let now = (time(NOW) + TimeDelta::weeks(week as i64)).to_rfc3339();
        world.set_time(&now);
        world.instance(&[]).await.settle().await;
        costs.push(buffers(&world, async |app| drop(app.send(round_of_play(&now, week)).await)).await);
    }
    // The first week has no league to look up.
    assert_grows_at_most(1.5, costs[2], costs[8], "first events");
}

async fn cost_of_rebuilding_waves(users: usize) -> u64 {
    let world = quiet_world().await;
    let app = world.instance(&[]).await;
    app.put_board("waves", json!({"group_size": 5, "groups_per_wave": 1})).await;
    app.send((0..users).map(|user| xp(user, 1))).await;
    let order = json!({"from": "current", "to": "current"});
    app.job("waves", "rebuilds", order.clone()).await;
    drop(app);
    buffers(&world, async |app| drop(app.job("waves", "rebuilds", order).await)).await
}

#[tokio::test]
async fn a_second_rebuild_of_many_waves_costs_as_much_as_it_has_users() {
    let (small, large) = tokio::join!(cost_of_rebuilding_waves(1_500), cost_of_rebuilding_waves(7_500));
    assert_grows_at_most(6.5, small, large, "rebuilding five times the waves");
}

const FEED_TABLES: &str = "relname IN ('comparisons', 'compared_groups')";

/// Copies of one comparison and its group, with other users.
const PAST_COMPARISONS: &str = "
    INSERT INTO weekboard.compared_groups
    SELECT board_id, generation, n, label, compared_at, ARRAY[n || 'a', n || 'b'], ranks, steps
    FROM weekboard.compared_groups, generate_series(1, :count) AS n;
    INSERT INTO weekboard.comparisons
    SELECT last_item + n, at, board_id, generation, n, label, items FROM weekboard.comparisons, generate_series(1, :count) AS n;
    UPDATE weekboard.feeds SET last_item = last_item + :count;
    VACUUM ANALYZE";

async fn costs_of_a_feed(comparisons: usize) -> Vec<u64> {
    let (world, mut costs) = (quiet_world().await, Vec::new());
    let overtake = async |app: &Instance, user: &str, points: i64| {
        app.send([xp(user, points)]).await;
        world.set_time(&(time(NOW) + TimeDelta::minutes(points)).to_rfc3339());
        app.settle().await;
    };
    let app = world.instance(&[]).await;
    app.put_board("weekly", json!({"notify_every": 1})).await;
    overtake(&app, "a", 1).await;
    overtake(&app, "b", 2).await;
    drop(app);
    world.psql(&PAST_COMPARISONS.replace(":count", &comparisons.to_string()));
    for work in 0..3 {
        let before = buffers_so_far(&world, FEED_TABLES).await;
        let app = world.instance(&[]).await;
        match work {
            0 => drop(app.get("/v1/boards/weekly/notifications?limit=10").await.ok()),
            1 => overtake(&app, "a", 3).await,
            _ => drop(app.call("DELETE", "/v1/users/a", "").await.ok()),
        }
        drop(app);
        costs.push(buffers_so_far(&world, FEED_TABLES).await - before);
    }
    costs
}

/// The bound leaves room for idle rounds, which read a few buffers each as often as time allows.
#[tokio::test]
async fn a_feed_is_read_added_to_and_erased_from_by_its_indexes() {
    // Each table has over 2,500 pages.
    for (cost, what) in costs_of_a_feed(200_000).await.into_iter().zip(["a page", "a comparison", "an erasure"]) {
        assert!((1..1_500).contains(&cost), "{what} took {cost} buffers");
    }
}

/// The queue is empty when it is analyzed, and when its statements are planned.
#[tokio::test]
async fn queuing_a_group_does_not_read_the_whole_queue() {
    const GROUPS: u64 = 2_000;
    let world = quiet_world().await;
    let app = world.instance(&[]).await;
    app.put_board("weekly", json!({"notify_every": 60, "total_groups": 1_000_000_000})).await;
    world.sql("VACUUM ANALYZE").await;
    for round in 0..3 {
        app.send((0..GROUPS).map(|user| xp(user, round))).await;
        app.settle().await;
    }
    drop(app);
    let fetched = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'changed_groups'";
    let rows = world.statistic(fetched).await;
    assert!(rows < GROUPS * GROUPS / 10, "{rows} rows were read");
}

/// Copies of one final period, for the `:hours` before it. Playing so many would take minutes.
const PAST_PERIODS: &str = r#"
    WITH past AS (
        INSERT INTO weekboard.board_periods (board_id, label, starts_at, ends_at, total_groups, policy, carry_over,
                                             first_version, filter, predates_carry)
        SELECT board_id, to_char((starts_at - ago) AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24"Z"'), starts_at - ago,
               ends_at - ago, total_groups, policy, carry_over, first_version, filter, true
        FROM weekboard.board_periods, generate_series(1, :hours) hours, make_interval(hours => hours) ago
        RETURNING id
    ),
    divisions AS (
        INSERT INTO weekboard.period_divisions
        SELECT id, group_size, groups_per_wave, leagues, false FROM past, weekboard.period_divisions
    )
    INSERT INTO weekboard.period_results
    SELECT id, closed_at, closed_version, results_version FROM past, weekboard.period_results"#;

/// An import ends with one round of each kind of background work, and runs none beside it.
async fn cost_of_looking_for_work(hours: usize) -> u64 {
    let world = quiet_world().await;
    let app = world.instance(&[]).await;
    app.put_board("hourly", leagues("hour")).await;
    app.send([xp("a", 1)]).await;
    world.set_time("2026-12-25T13:00:00Z");
    app.settle().await;
    drop(app);
    world.sql(&PAST_PERIODS.replace(":hours", &hours.to_string())).await;
    world.sql("VACUUM ANALYZE").await;
    let before = buffers_so_far(&world, PERIOD_TABLES).await;
    world.cli_reading(&["import", "-"], "event_id,user_id,amount,occurred_at\n1,a,1,2026-12-25T13:00:00Z").await.ok();
    buffers_so_far(&world, PERIOD_TABLES).await - before
}

#[tokio::test]
async fn looking_for_work_costs_the_same_after_a_month_and_a_year_of_hourly_leagues() {
    let (small, large) = tokio::join!(cost_of_looking_for_work(720), cost_of_looking_for_work(8_760));
    assert_grows_at_most(1.5, small, large, "an import and a round of background work");
}
