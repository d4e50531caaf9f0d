//! Pruning beside damage, a crash, a job and a batch in flight.

use super::*;

async fn with_old_events() -> (World, Instance) {
    let (world, app) = World::start().await;
    app.put_board("all", json!({"window": "all"})).await;
    app.send([named("old", "a", 1, 30), named("new", "a", 2, 0)]).await;
    (world, app)
}

/// Starts pruning, and keeps its step from deleting until the connection is dropped.
async fn stall_deleting(world: &World, app: &Api) -> sqlx::PgConnection {
    let mut holder = world.connect().await;
    sqlx::raw_sql("BEGIN; SELECT FROM weekboard.events FOR UPDATE").execute(&mut holder).await.unwrap();
    keep(app, 14).await;
    world.until_stalled().await;
    holder
}

#[tokio::test]
async fn a_step_that_dies_between_folding_and_deleting_counts_nothing_twice() {
    let (world, app) = with_old_events().await;
    let holder = stall_deleting(&world, &app).await;
    let kill = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
                WHERE datname = current_database() AND wait_event = 'transactionid' AND query LIKE 'DELETE FROM weekboard.events%'";
    assert_eq!(world.sql(kill).await, "t");
    assert_eq!(app.send([named("newer", "a", 4, 0)]).await["accepted"], 1);
    drop(holder);
    app.settle().await;
    app.job("all", "rebuilds", range("all", "all")).await;
    assert_eq!((app.top("all", "all").await, events(&world).await), ("1 a 7".to_owned(), "new, newer".to_owned()));
}

#[tokio::test]
async fn a_job_keeps_the_events_of_its_step_and_stops_at_what_is_sealed_meanwhile() {
    let (world, app) = with_old_events().await;
    app.send([named("less old", "a", 4, 21)]).await;
    let holder = world.hold_scores("2026-W48").await;
    let doubled = json!({"policy": {"type": "linear", "terms": [{"kind": "xp", "weight": 2}]}});
    let job = app.order_rebuild("weekly", with(range("2026-W48", "2026-W49"), doubled)).await;
    world.until_stalled().await;
    keep(&app, 14).await;
    world.until_waiting_for_locks(1).await;
    assert_eq!(events(&world).await, "less old, new, old");
    drop(holder);
    app.settle().await;
    let job = app.get(&job).await.ok();
    assert!(job["periods_done"] == 1 && job["error"].as_str().unwrap().contains(GONE), "{job}");
    assert_eq!([app.top("weekly", "2026-W48").await, app.top("weekly", "2026-W49").await], ["1 a 2", "1 a 4"]);
    world.verify().await;
}

#[tokio::test]
async fn a_job_keeps_the_base_of_a_period_that_is_sealed_while_it_works() {
    let (world, app) = World::start().await;
    app.send([named("1", "a", 5, 21)]).await;
    keep(&app, 20).await;
    app.settle().await;
    let mut holder = world.connect().await;
    let hold_work = "SELECT pg_advisory_lock(1466262374, id) FROM weekboard.board_periods WHERE label = '2026-W49'";
    sqlx::raw_sql(hold_work).execute(&mut holder).await.unwrap();
    let job = app.order_rebuild("weekly", range("2026-W49", "2026-W49")).await;
    world.until_waiting_for_locks(1).await;
    keep(&app, 14).await;
    let waits = "SELECT count(*) > 0 FROM pg_locks JOIN pg_database d ON d.oid = database \
                 WHERE datname = current_database() AND classid = 1466262370 AND objid = 7 AND NOT granted";
    eventually("pruning waits for the job", async || world.sql(waits).await == "t").await;
    drop(holder);
    app.settle().await;
    assert_eq!(app.get(&job).await.ok()["state"], "done");
    assert_eq!(app.top("weekly", "2026-W49").await, "1 a 5");
    assert_eq!(world.sql("SELECT count(*) FROM weekboard.base_tallies").await, "0");
}

#[tokio::test]
async fn a_lost_seat_goes_back_to_the_league_of_a_placement_whose_audit_entry_is_gone() {
    let world = World::new().await;
    world.set_time(&days_ago(30));
    let app = world.instance(&[]).await;
    let leagues = json!([{"name": "bronze"}, {"name": "gold"}]);
    app.put_board("weekly", json!({"groups_per_wave": 1, "close_after": 0, "leagues": leagues})).await;
    app.call("POST", "/v1/boards/weekly/placements", json!([{"user_id": "a", "league": "gold"}])).await.ok();
    world.set_time(NOW);
    prune(&app).await;
    app.send([xp("a", 1), xp("b", 1)]).await;
    world.set_time("2026-12-28T00:00:00Z");
    app.settle().await;
    world.sql("DELETE FROM weekboard.scores WHERE user_id = 'a'").await;
    app.job("weekly", "rebuilds", range("previous", "previous")).await;
    assert_eq!(world.sql("SELECT user_id, league FROM weekboard.standings ORDER BY 1").await, "a gold, b bronze");
}

#[tokio::test]
async fn a_batch_in_flight_lands_before_the_line_is_drawn() {
    let (world, app) = with_old_events().await;
    let holder = world.hold_scores("all").await;
    let releasing = async {
        world.until_stalled().await;
        tokio::join!(keep(&app, 14), async {
            world.until_waiting_for_locks(1).await;
            drop(holder);
        })
    };
    let (receipt, _) = tokio::join!(app.send([named("slow", "a", 4, 30)]), releasing);
    app.settle().await;
    app.job("all", "rebuilds", range("all", "all")).await;
    // A batch that gives up waiting is planned again, and then it comes too late.
    let expected = if receipt["accepted"] == 1 { "1 a 7" } else { "1 a 3" };
    assert_eq!([app.top("all", "all").await, events(&world).await], [expected, "new"]);
}

#[tokio::test]
async fn an_id_whose_first_version_is_deleted_before_the_answer_is_a_duplicate() {
    let (world, app) = with_old_events().await;
    let outlast_the_deletion = "
        CREATE FUNCTION weekboard.linger() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            WHILE EXISTS (SELECT FROM weekboard.events WHERE event_id = 'old') LOOP PERFORM pg_sleep(0.01); END LOOP;
            RETURN NULL;
        END $$;
        CREATE TRIGGER linger AFTER INSERT ON weekboard.events EXECUTE FUNCTION weekboard.linger()";
    world.sql(outlast_the_deletion).await;
    let holder = stall_deleting(&world, &app).await;
    let (receipt, ()) = tokio::join!(app.send([named("old", "a", 1, 0)]), async {
        let lingers =
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
        eventually("the batch has met the first version", async || world.sql(lingers).await == "1").await;
        drop(holder);
    });
    assert_eq!(receipt, json!({"accepted": 0, "duplicates": 1, "ignored": 0, "late": 0, "conflicts": []}));
    assert_eq!([app.top("all", "all").await, events(&world).await], ["1 a 3", "new"]);
}
