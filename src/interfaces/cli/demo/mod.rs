//! `weekboard demo`: made-up players, nine weeks of history, and activity as you watch.

mod app;

use std::{
    cmp::Reverse,
    collections::HashSet,
    io::Write,
    sync::{Arc, OnceLock},
    time::Duration,
};

use chrono::{DateTime, TimeDelta, Utc};
use fastrand::Rng;
use futures_util::TryStreamExt;
use serde_json::{json, value::to_raw_value};

use super::{
    boards,
    database::{Connection, DatabaseSettings},
    serve::{self, shell_word},
};
use crate::{
    engine::{Actor, CHUNK, Engine, Standing, StandingsRequest},
    interfaces::{
        console,
        server::listen,
        settings::{ServeSettings, given},
    },
    rules::{
        event::Event,
        job::{Rebuild, Task},
        json::decode,
    },
};

/// Each with its hue.
const COLOURS: [(&str, u16); 20] = [
    ("Amber", 42),
    ("Azure", 205),
    ("Berry", 320),
    ("Cobalt", 222),
    ("Copper", 24),
    ("Coral", 10),
    ("Crimson", 348),
    ("Golden", 50),
    ("Hazel", 34),
    ("Indigo", 250),
    ("Lime", 90),
    ("Jade", 152),
    ("Lilac", 278),
    ("Maroon", 338),
    ("Mint", 140),
    ("Olive", 70),
    ("Plum", 298),
    ("Scarlet", 2),
    ("Sky", 195),
    ("Teal", 176),
];
const ANIMALS: [(&str, &str); 30] = [
    ("Badger", "🦡"),
    ("Bear", "🐻"),
    ("Camel", "🐫"),
    ("Crab", "🦀"),
    ("Deer", "🦌"),
    ("Dolphin", "🐬"),
    ("Duck", "🦆"),
    ("Eagle", "🦅"),
    ("Flamingo", "🦩"),
    ("Fox", "🦊"),
    ("Frog", "🐸"),
    ("Giraffe", "🦒"),
    ("Hedgehog", "🦔"),
    ("Koala", "🐨"),
    ("Lion", "🦁"),
    ("Llama", "🦙"),
    ("Mouse", "🐭"),
    ("Octopus", "🐙"),
    ("Otter", "🦦"),
    ("Owl", "🦉"),
    ("Panda", "🐼"),
    ("Parrot", "🦜"),
    ("Penguin", "🐧"),
    ("Rabbit", "🐰"),
    ("Raccoon", "🦝"),
    ("Sloth", "🦥"),
    ("Tiger", "🐯"),
    ("Turtle", "🐢"),
    ("Whale", "🐳"),
    ("Wolf", "🐺"),
];
const PLAYERS: usize = COLOURS.len() * ANIMALS.len();
const PAST_EVENTS: usize = 30_000;
const HISTORY: TimeDelta = TimeDelta::days(63);
const LEAGUE_BOARD: &str = "league";
const LEAGUES: &str = include_str!("../../../../examples/boards/leagues.toml");

pub async fn run(database: &DatabaseSettings, mut settings: ServeSettings) -> anyhow::Result<()> {
    let data_dir = database.data_dir()?.join("demo");
    let listener = listen(settings.listen)?;
    // Whatever the environment points at, the demo touches nothing but its own database.
    (settings.redis_url, settings.kafka.kafka_brokers, settings.kafka.kafka_topic) = (None, None, None);
    (settings.webhook_url, settings.webhook_secret) = (None, None);
    let connection = Connection::scratch(&data_dir).await?;
    set_up(&connection.engine()).await?;

    // The example app gives a token to anyone, so a secret from the environment must not be the one that signs.
    if let Some((postgres, given)) = connection.private.as_ref().zip(given(&settings.tokens.jwt_secret)) {
        settings.tokens.jwt_secret = Some(format!("{},{given}", postgres.folder.secret(serve::JWT_SECRET_FILE)?));
    }
    let (stop, player) = (serve::stop_signal()?, Arc::new(OnceLock::new()));
    let (server, greeting) = serve::start(listener, &connection, settings, app::router(player.clone())).await?;
    let (engine, mut rng) = (&server.app.engine, Rng::with_seed(52));
    for _ in 0..PAST_EVENTS / CHUNK {
        let events = (0..CHUNK).map(|_| {
            let time = past_moment(&mut rng);
            lesson(&mut rng, time)
        });
        engine.submit(Arc::new(events.collect())).await?;
    }
    add_leagues(engine).await?;
    server.settle().await?;

    let visitor = choose_player(engine).await?;
    let _ = player.set(visitor.clone());

    let (address, page) = (server.address(), app::PATH);
    let link = console::sign_in_link(&server.app);
    let folder = shell_word(&data_dir.to_string_lossy());
    write!(
        std::io::stdout(),
        "{greeting}Other commands reach the demo with --data-dir {folder}\n\n\
         Play in a league: http://{address}{page}\nOpen the console: http://{address}{link}\n"
    )?;
    tokio::select! {
        () = stop => {}
        () = play(engine, rng, &visitor) => {}
    }
    server.stop().await;
    Ok(())
}

async fn set_up(engine: &Engine) -> anyhow::Result<()> {
    engine.enable_test_clock(Actor::Cli).await?;
    for (name, settings) in [
        ("weekly", json!({"expected_players": PLAYERS})),
        (
            "daily",
            json!({"window": "day", "expected_players": PLAYERS, "group_size": 15, "carry_over": 0.1, "keep_periods": 14}),
        ),
        ("all-time", json!({"window": "all", "group_size": null, "public": true})),
    ] {
        engine.save_board(Actor::Cli, name, false, |_| Ok(decode(settings)?)).await?;
    }
    let profiles = (0..PLAYERS).map(|player| {
        let ((colour, hue), (animal, avatar)) = (COLOURS[player % COLOURS.len()], ANIMALS[(player / COLOURS.len() + 7 * (player % COLOURS.len())) % ANIMALS.len()]);
        to_raw_value(&json!({"user_id": player + 1, "profile": {"name": format!("{colour} {animal}"), "avatar": avatar, "hue": hue}}))
    });
    let profiles = profiles.collect::<Result<Vec<_>, _>>()?;
    engine.set_profiles(Actor::Cli, &Vec::from_iter(profiles.iter().map(Box::as_ref))).await?;
    Ok(())
}

/// As an app would that has a history already: a new board, through which the ledger is played. It stands beside the
/// default board here, so that the console shows both.
async fn add_leagues(engine: &Engine) -> anyhow::Result<()> {
    let (_, settings) = boards::parse(LEAGUES)?.remove(0);
    engine.save_board(Actor::Cli, LEAGUE_BOARD, false, |_| Ok(settings)).await?;
    let (from, to) = (engine.first_label(LEAGUE_BOARD).await?, "current".to_owned());
    let replay = Task::Rebuild(Rebuild { from, to, reopen: true, ..Rebuild::default() });
    Ok(engine.order_job(Actor::Cli, LEAGUE_BOARD, &replay).await.map(drop)?)
}

/// One who went up last week, and is about to again, in a full group and with rivals ahead.
async fn choose_player(engine: &Engine) -> anyhow::Result<String> {
    let standings = async |period| -> anyhow::Result<Vec<Standing>> {
        Ok(engine
            .standings(LEAGUE_BOARD.to_owned(), period, StandingsRequest::default())
            .await?
            .rows
            .try_collect()
            .await?)
    };
    let has_risen = |row: &Standing| row.outcome.as_ref().is_some_and(|outcome| outcome.as_deref() == Some("promoted"));
    let risen: HashSet<String> =
        standings("previous").await?.into_iter().filter(has_risen).map(|row| row.user_id).collect();
    let this_week = standings("current").await?;
    let size = |group_id| this_week.iter().filter(|row| row.group_id == group_id).count();
    let candidates = this_week.iter().filter(|row| risen.contains(&row.user_id));
    let best =
        candidates.filter(|row| has_risen(row)).min_by_key(|row| (Reverse(size(row.group_id)), row.rank.abs_diff(5)));
    if let Some(row) = best {
        return Ok(row.user_id.clone());
    }
    // Early on Monday, nobody has enough points yet.
    let user_id = risen.into_iter().min().unwrap_or_else(|| "1".to_owned());
    let head_start = Event { user_id: user_id.clone(), amount: 120, ..lesson(&mut Rng::new(), engine.clock.now()) };
    engine.submit(Arc::new(vec![head_start])).await?;
    Ok(user_id)
}

/// Everyone but the visitor, whose points should move only when they press the button.
async fn play(engine: &Engine, mut rng: Rng, visitor: &str) {
    loop {
        tokio::time::sleep(Duration::from_millis(rng.u64(50..250))).await;
        let event = lesson(&mut rng, engine.clock.now());
        if event.user_id != visitor
            && let Err(error) = engine.submit(Arc::new(vec![event])).await
        {
            tracing::warn!(error = error.with_cause(), "a made-up event was not stored");
        }
    }
}

/// Busier in the evening than at night.
fn past_moment(rng: &mut Rng) -> DateTime<Utc> {
    loop {
        let time = Utc::now() - TimeDelta::seconds(rng.i64(0..HISTORY.num_seconds()));
        let day_angle = (time.timestamp() - 18 * 3_600) as f64 / 86_400.0 * std::f64::consts::TAU;
        if rng.f64() < 0.6 + 0.4 * day_angle.cos() {
            return time;
        }
    }
}

/// Low ids are the keener players.
fn lesson(rng: &mut Rng, occurred_at: DateTime<Utc>) -> Event {
    let player = (rng.f64().powf(1.6) * PLAYERS as f64) as usize + 1;
    let (kind, amount) = if rng.u8(..5) == 0 { ("quest", 10 * rng.i64(2..6)) } else { ("lesson", rng.i64(5..20)) };
    Event {
        user_id: player.to_string(),
        event_id: format!("{:010x}", rng.u64(..1 << 40)),
        kind: kind.to_owned(),
        amount,
        occurred_at,
        metadata: None,
    }
}
