//! The link to PostgreSQL is cut or stalls, through a proxy on loopback.

use crate::support::*;

const RANKING: &str = "/v1/boards/weekly/ranking?user_id=a";

#[track_caller]
fn assert_unavailable(reply: Reply) {
    assert_eq!(reply.problem(503, "database")["code"], "database_unavailable");
    assert_eq!(reply.header("retry-after"), "1");
}

async fn until_ready(app: &Api, ready: bool) {
    eventually("readiness follows", async || (app.get("/readyz").await.status == 200) == ready).await;
}

#[tokio::test]
async fn a_lost_database_is_a_503_and_nothing_stale_is_served() {
    let (world, other) = World::start().await;
    let (app, proxy) = world.instance_behind_proxy(&[]).await;
    app.send([xp("a", 1)]).await;
    let mut stream = app.stream("/v1/boards/weekly/ranking/stream?user_id=a").await;
    assert_eq!(lines(&stream.next().await.unwrap()), "1 a 1");

    proxy.set(Link::Down);
    other.send([xp("a", 1)]).await;
    until_ready(&app, false).await;
    eventually("the cached group is too old", async || app.get(RANKING).await.status == 503).await;
    assert_unavailable(app.get(RANKING).await);
    assert_unavailable(app.post_events(xp("a", 100)).await);
    assert_eq!((app.get("/healthz").await.status, app.get("/metrics").await.status), (200, 200));

    proxy.set(Link::Up);
    until_ready(&app, true).await;
    assert_eq!(lines(&stream.next().await.unwrap()), "1 a 2");
    assert_eq!(app.send([xp("a", 1)]).await["accepted"], 1);
}

#[tokio::test]
async fn a_retry_counts_once_whichever_side_of_the_commit_was_cut() {
    let world = World::new().await;
    let (app, proxy) = world.instance_behind_proxy(&[]).await;
    app.send([xp("a", 1)]).await;
    for (link, outcome, total) in [(Link::CutBefore("cut"), "accepted", 2), (Link::CutAfter("cut"), "duplicates", 3)] {
        let event = event("a", "cut", 1);
        proxy.set(link);
        assert_unavailable(app.post_events(&event).await);
        proxy.is_up_again().await;
        assert_eq!(app.send([event]).await[outcome], 1);
        assert_eq!(app.ranking("user_id=a").await["me"]["points"], total);
    }
    world.verify().await;
}

#[tokio::test]
async fn a_hung_database_times_out_and_the_instance_recovers() {
    let world = World::new().await;
    let (app, proxy) = world.instance_behind_proxy(&[]).await;
    app.send([xp("a", 1)]).await;
    proxy.set(Link::Hung);
    let event = xp("a", 1);
    let (write, read) = tokio::join!(app.post_events(&event), app.get(RANKING));
    assert_unavailable(write);
    assert_unavailable(read);
    until_ready(&app, false).await;

    proxy.set(Link::Up);
    until_ready(&app, true).await;
    app.send([event]).await;
    assert_eq!(app.top("weekly", "current").await, "1 a 2");
}

#[tokio::test]
async fn a_graceful_stop_answers_what_it_has_accepted_and_ends_its_streams() {
    let (world, app) = World::start().await;
    app.send([xp("a", 1)]).await;
    let mut stream = app.stream("/v1/boards/weekly/ranking/stream?user_id=a").await;
    let (api, held) = (Api::clone(&app), world.hold_scores("2026-W52").await);
    let stopping = async {
        world.until_stalled().await;
        let releasing = async {
            while stream.next().await.is_some() {}
            drop(held);
        };
        tokio::join!(app.server.stop(), releasing);
    };
    assert_eq!(tokio::join!(api.send([xp("a", 1)]), stopping).0["accepted"], 1);
    assert!(api.request("GET", "/healthz").send().await.is_err());
}

#[tokio::test]
async fn a_statement_ends_when_its_caller_hangs_up() {
    let (world, app) = World::start().await;
    app.send([xp("a", 1)]).await;
    let _held = world.hold_scores("2026-W52").await;
    tokio::select! {
        _ = app.call("DELETE", "/v1/users/a", "") => panic!("the rows are held"),
        () = world.until_stalled() => {}
    }
    // The erasure held the lock that every batch needs.
    assert_eq!(app.send([xp("b", 1)]).await["accepted"], 1);
}
