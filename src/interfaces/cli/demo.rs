//! `weekboard demo`: made-up players, nine weeks of history, and activity as you watch.

use std::{io::Write, sync::Arc, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use fastrand::Rng;
use serde_json::{json, value::to_raw_value};

use super::{
    boards,
    database::{Connection, DatabaseSettings},
    serve::{self, shell_word},
};
use crate::{
    engine::{Actor, CHUNK, Engine},
    interfaces::{console, server::listen, settings::ServeSettings},
    rules::{
        event::Event,
        job::{Rebuild, Task},
        json::decode,
    },
};

const COLOURS: [&str; 20] = [
    "Amber", "Azure", "Bronze", "Cobalt", "Copper", "Coral", "Crimson", "Golden", "Hazel", "Indigo", "Ivory", "Jade",
    "Lilac", "Maroon", "Ochre", "Olive", "Russet", "Scarlet", "Silver", "Teal",
];
const ANIMALS: [&str; 30] = [
    "Badger", "Bison", "Crane", "Dingo", "Falcon", "Ferret", "Finch", "Gecko", "Heron", "Ibex", "Jackal", "Koala",
    "Lemur", "Lynx", "Marten", "Moose", "Newt", "Ocelot", "Orca", "Otter", "Owl", "Panda", "Puffin", "Quail", "Raven",
    "Seal", "Tapir", "Walrus", "Wombat", "Yak",
];
const PLAYERS: usize = COLOURS.len() * ANIMALS.len();
const PAST_EVENTS: usize = 30_000;
const HISTORY: TimeDelta = TimeDelta::days(63);
const LEAGUES: &str = include_str!("../../../examples/boards/leagues.toml");

pub async fn run(database: &DatabaseSettings, mut settings: ServeSettings) -> anyhow::Result<()> {
    let data_dir = database.data_dir()?.join("demo");
    let listener = listen(settings.listen)?;
    // Whatever the environment points at, the demo touches nothing but its own database.
    (settings.redis_url, settings.kafka.kafka_brokers, settings.kafka.kafka_topic) = (None, None, None);
    (settings.webhook_url, settings.webhook_secret) = (None, None);
    let connection = Connection::scratch(&data_dir).await?;
    set_up(&connection.engine()).await?;

    let stop = serve::stop_signal()?;
    let (server, greeting) = serve::start(listener, &connection, settings).await?;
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

    let link = console::sign_in_link(&server.app);
    let folder = shell_word(&data_dir.to_string_lossy());
    write!(
        std::io::stdout(),
        "{greeting}Other commands reach the demo with --data-dir {folder}\n\nOpen the console: http://{}{link}\n",
        server.address()
    )?;
    tokio::select! {
        () = stop => {}
        () = play(engine, rng) => {}
    }
    server.stop().await;
    Ok(())
}

async fn set_up(engine: &Engine) -> anyhow::Result<()> {
    for (name, settings) in [
        ("weekly", json!({"expected_players": PLAYERS})),
        (
            "daily",
            json!({"window": "day", "expected_players": PLAYERS, "group_size": 15, "carry_over": 0.1, "keep_periods": 14}),
        ),
        ("all-time", json!({"window": "all", "group_size": null, "public": true})),
    ] {
        engine.save_board(Actor::Cli, name, |_| Ok(decode(settings)?)).await?;
    }
    let profiles = (0..PLAYERS).map(|player| {
        let name = format!("{} {}", COLOURS[player % COLOURS.len()], ANIMALS[player / COLOURS.len()]);
        to_raw_value(&json!({"user_id": player + 1, "profile": {"name": name}}))
    });
    let profiles = profiles.collect::<Result<Vec<_>, _>>()?;
    engine.set_profiles(&Vec::from_iter(profiles.iter().map(Box::as_ref))).await?;
    Ok(())
}

/// As an app would that has a history already: a new board, through which the ledger is played.
async fn add_leagues(engine: &Engine) -> anyhow::Result<()> {
    for (name, settings) in boards::parse(LEAGUES)? {
        engine.save_board(Actor::Cli, &name, |_| Ok(settings)).await?;
        let (from, to) = (engine.first_label(&name).await?, "current".to_owned());
        engine
            .order_job(Actor::Cli, &name, &Task::Rebuild(Rebuild { from, to, reopen: true, ..Rebuild::default() }))
            .await?;
    }
    Ok(())
}

async fn play(engine: &Engine, mut rng: Rng) {
    loop {
        tokio::time::sleep(Duration::from_millis(rng.u64(50..250))).await;
        if let Err(error) = engine.submit(Arc::new(vec![lesson(&mut rng, Utc::now())])).await {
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
