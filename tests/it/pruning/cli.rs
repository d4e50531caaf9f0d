//! `weekboard ledger`, and the other commands once events are gone.

use super::*;

/// It is Friday of 2040-W06, and the ledger has one event in each week from W01 on.
async fn rehearsal() -> (World, String) {
    let world = World::new().await;
    world.cli(&["clock", "enable"]).await.ok();
    world.cli(&["clock", "advance", "--to", "2040-02-10T12:00:00Z"]).await.ok();
    world.apply("[boards.all]\nwindow = 'all'", &[]).await.ok();
    let rows =
        ["01-05", "01-12", "01-19", "01-26", "02-02", "02-09"].map(|day| format!("owl,1,2040-{day}T00:00:00Z\n"));
    let file = format!("user_id,amount,occurred_at\n{}", rows.concat());
    world.cli_reading(&["import", "-"], file.clone()).await.ok();
    (world, file)
}

#[tokio::test]
async fn the_command_says_it_first_and_then_deletes() {
    let (world, _) = rehearsal().await;
    let remaining = async || world.sql("SELECT count(*) FROM weekboard.activity").await;
    assert_eq!(world.cli(&["ledger"]).await.ok(), "Events are kept for ever.\n");
    world.cli(&["ledger", "keep", "7"]).await.fails_with("must be from 14");
    world.cli(&["ledger", "keep", "90d"]).await.fails_with("a number of days, or forever");
    let contents = world.contents().await;
    let said = world.cli(&["ledger", "keep", "14", "--dry-run"]).await.ok();
    let effects =
        "4 events would be deleted at once.\nWould be sealed on weekly: 2040-W01 to 2040-W03 (3 periods, 3 scores).\n";
    assert!(
        said.contains("before 2040-01-27T12:0") && said.contains(effects) && said.ends_with("Nothing was stored.\n"),
        "{said}"
    );
    assert_eq!(world.contents().await, contents);

    assert!(world.cli(&["ledger", "keep", "14"]).await.ok().contains("Sealed on weekly: 2040-W01 to 2040-W03"));
    assert_eq!(remaining().await, "2");
    world.cli(&["clock", "advance", "7d"]).await.ok();
    assert_eq!(remaining().await, "1");
    let said = world.cli(&["ledger", "keep", "forever"]).await.ok();
    assert!(said.starts_with("Events are kept for ever. Those from before 2040-02-03T12:0"), "{said}");
}

#[tokio::test]
async fn imports_and_rebuilds_leave_the_results_as_they_are() {
    let (world, file) = rehearsal().await;
    let before = results(&world).await;
    world.cli(&["ledger", "keep", "14"]).await.ok();
    let again = world.cli_reading(&["import", "-", "--period", "2040-W01"], file).await;
    assert!(again.stderr.contains("ignoring 4 rows as too old: the events from before 2040-01-27T12:0"), "{again:?}");
    assert_eq!(again.ok(), "Read 6 events: 0 accepted, 2 duplicates, 4 ignored.\n");
    for flags in [&["2040-W04"][..], &["2040-W04", "--totals"], &["2040-W04", "--dry-run"], &["all", "--board", "all"]]
    {
        let refused = world.cli_reading(&[&["import", "-", "--period"], flags].concat(), "user_id,amount\nfox,5").await;
        refused.fails_with("and the events from before 2040-01-27T12:0");
    }
    assert_eq!(world.cli(&["rebuild"]).await.ok(), "Rebuilt 2 periods of weekly.\n");
    assert!(world.cli(&["rebuild", "--board", "all"]).await.ok().contains("counts the events that remain"));
    world.cli(&["rebuild", "--from", "2040-W03"]).await.fails_with("2040-W03 is sealed");
    assert_eq!(results(&world).await, before);
}

#[tokio::test]
async fn a_default_range_starts_after_a_sealed_period_that_has_events_left() {
    let (world, _) = rehearsal().await;
    world.apply("[boards.weekly]\nclose_after = 0", &[]).await.ok();
    world.cli(&["ledger", "keep", "16"]).await.ok();
    assert_eq!(world.cli(&["rebuild", "--reopen"]).await.ok(), "Rebuilt 2 periods of weekly.\n");
}

#[tokio::test]
async fn a_merge_with_no_server_takes_the_carry_through_sealed_periods_itself() {
    let world = World::new().await;
    world.set_time("2020-01-01T12:00:00Z");
    let app = world.instance(&[]).await;
    app.put_board("weekly", json!({"carry_over": 0.5})).await;
    app.send([xp("guest", 4)]).await;
    app.server.stop().await;

    world.cli(&["ledger", "keep", "14"]).await.ok();
    let standings = "SELECT period, user_id, points FROM weekboard.standings ORDER BY 1 LIMIT 3";
    assert_eq!(world.sql(standings).await, "2020-W01 guest 4");
    world.cli(&["users", "merge", "user", "--from", "guest"]).await.ok();
    assert_eq!(world.sql(standings).await, "2020-W01 guest 4, 2020-W02 guest 2, 2020-W03 guest 1");
    world.verify().await;
}
