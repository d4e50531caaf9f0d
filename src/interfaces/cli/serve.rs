//! `weekboard serve`.

use std::io::Write;

use axum::Router;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

use super::database::{Connection, DatabaseSettings};
use crate::interfaces::{
    http::App,
    server::{Server, listen},
    settings::{ServeSettings, given},
};

pub const JWT_SECRET_FILE: &str = "jwt.secret";

pub async fn run(database: &DatabaseSettings, settings: ServeSettings) -> anyhow::Result<()> {
    let connection = database.open_whatever_the_time().await?;
    let stop = stop_signal()?;
    let (server, greeting) = start(listen(settings.listen)?, &connection, settings, Router::new()).await?;
    write!(std::io::stdout(), "{greeting}")?;
    stop.await;
    server.stop().await;
    Ok(())
}

/// Starts serving, and returns what to tell the person at the terminal. It shows where the keys
/// are and never a key, because standard output often ends up in a log.
pub async fn start(
    listener: TcpListener,
    connection: &Connection,
    mut settings: ServeSettings,
    pages: Router<App>,
) -> anyhow::Result<(Server, String)> {
    let variable = if given(&settings.server_key).is_some() { "WEEKBOARD_SERVER_KEY" } else { "WEEKBOARD_ADMIN_KEY" };
    let mut key = format!("${{{variable}%%,*}}");
    let mut whereabouts = String::new();
    if let Some(folder) = connection.private.as_ref().map(|postgres| &postgres.folder) {
        if given(&settings.server_key).is_none() {
            key = format!("$(cat {})", shell_word(&folder.root.join("server.key").to_string_lossy()));
        }
        let secrets = [
            (&mut settings.admin_key, "admin.key"),
            (&mut settings.server_key, "server.key"),
            (&mut settings.tokens.jwt_secret, JWT_SECRET_FILE),
        ];
        for (setting, file_name) in secrets.into_iter().filter(|(setting, _)| given(setting).is_none()) {
            *setting = Some(folder.secret(file_name)?);
        }
        whereabouts = format!("Data and keys are in {}\n", folder.root.display());
    }

    let server = Server::launch(listener, &connection.database, &settings, pages).await?;
    let mut address = server.address();
    tracing::info!(%address, "serving");
    if address.ip().is_unspecified() {
        address.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
    }
    let greeting = format!(
        "Weekboard is serving on http://{address} (API at /docs, console at /console)\n{whereabouts}\n\
         Send an event, then read the ranking:\n\n  \
         curl http://{address}/v1/events -H \"Authorization: Bearer {key}\" -d '{{\"event_id\": \"first\", \"user_id\": \"42\", \"amount\": 15}}'\n  \
         curl 'http://{address}/v1/boards/weekly/ranking?user_id=42' -H \"Authorization: Bearer {key}\"\n\n"
    );
    Ok((server, greeting))
}

/// Listens from the moment that it is called, so that no signal is missed while starting.
pub fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("stopping");
    })
}

pub fn shell_word(text: &str) -> String {
    let plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    if plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
