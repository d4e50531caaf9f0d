//! Reads `DATABASE_URL` and libpq's variables. sqlx passes over several of libpq's security
//! settings, so each is either made to hold here or refused.

use std::{collections::HashMap, env, path::PathBuf};

use anyhow::{Context, bail, ensure};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use sqlx::{
    ConnectOptions,
    postgres::{PgConnectOptions, PgSslMode},
};

use super::libpq_url::{self, Pairs};

/// What sqlx reads, beside `options[…]`. It would log any other parameter with its value.
const READ_BY_SQLX: [&str; 13] = [
    "host",
    "hostaddr",
    "port",
    "dbname",
    "user",
    "password",
    "application_name",
    "options",
    "statement-cache-capacity",
    "sslcert",
    "ssl-cert",
    "sslkey",
    "ssl-key",
];
const READ_HERE: [&str; 3] = ["sslmode", "sslrootcert", "requiressl"];
/// Protections that sqlx lacks: the parameter, its variable, and the values that demand nothing.
const UNSUPPORTED: [(&str, &str, &[&str]); 10] = [
    ("channel_binding", "PGCHANNELBINDING", &["disable", "prefer"]),
    ("gssencmode", "PGGSSENCMODE", &["disable", "prefer"]),
    ("require_auth", "PGREQUIREAUTH", &[]),
    ("requirepeer", "PGREQUIREPEER", &[]),
    ("sslcrl", "PGSSLCRL", &[]),
    ("sslcrldir", "PGSSLCRLDIR", &[]),
    ("sslcertmode", "PGSSLCERTMODE", &["allow"]),
    ("sslnegotiation", "PGSSLNEGOTIATION", &["postgres"]),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", &["TLSv1", "TLSv1.1", "TLSv1.2"]),
    // A service's file may hold any of the others.
    ("service", "PGSERVICE", &[]),
];

pub fn database_options(url: &str) -> anyhow::Result<PgConnectOptions> {
    let pairs = libpq_url::parameters(url)?;
    for (_, hosts) in pairs.iter().filter(|(name, _)| ["host", "hostaddr", "port"].contains(&name.as_str())) {
        libpq_url::check_one_host("DATABASE_URL", hosts)?;
    }
    let (options, parameters) = parse(pairs)?;
    if options.get_socket().is_none() {
        libpq_url::check_one_host("PGHOST", options.get_host())?;
    }
    for (name, variable, harmless) in UNSUPPORTED {
        ensure!(
            parameters
                .get(name, variable)
                .is_none_or(|value| harmless.iter().any(|it| it.eq_ignore_ascii_case(&value))),
            "{name} (in DATABASE_URL, or as {variable}) asks for what Weekboard's PostgreSQL driver cannot enforce; \
             remove it, and use sslmode=verify-full to be sure of the server"
        );
    }
    secure(options, &parameters)
}

/// For the private database, which the settings for other servers do not concern.
pub fn private_options(url: &str) -> anyhow::Result<PgConnectOptions> {
    Ok(parse(libpq_url::parameters(url)?)?.0.ssl_mode(PgSslMode::Disable))
}

/// The URL's parameters that are kept from sqlx.
struct Parameters(HashMap<String, String>);

impl Parameters {
    fn get(&self, name: &str, variable: &str) -> Option<String> {
        self.0.get(name).cloned().or_else(|| env::var(variable).ok()).filter(|value| !value.is_empty())
    }
}

fn parse(pairs: Pairs) -> anyhow::Result<(PgConnectOptions, Parameters)> {
    let (passed, kept): (Pairs, Pairs) = pairs.into_iter().partition(|(name, value)| is_for_sqlx(name, value));
    let parameters = Parameters(kept.into_iter().map(usual_spelling).collect());
    for name in parameters.0.keys() {
        if !READ_HERE.contains(&name.as_str()) && UNSUPPORTED.iter().all(|(known, ..)| known != name) {
            tracing::warn!(name, "a parameter of DATABASE_URL is not supported, and has no effect");
        }
    }
    let options = libpq_url::url(&passed).parse::<PgConnectOptions>().context("DATABASE_URL is not a valid URL")?;
    let name = options.get_application_name().unwrap_or("weekboard").to_owned();
    // Poolers refuse extra_float_digits, and results come in binary anyway.
    Ok((options.application_name(&name).extra_float_digits(None).disable_statement_logging(), parameters))
}

fn is_for_sqlx(name: &str, value: &str) -> bool {
    // Without its cache sqlx names no statement, and a transaction pooler keeps only those that have a name.
    (READ_BY_SQLX.contains(&name) || name.starts_with("options[")) && (name, value) != ("statement-cache-capacity", "0")
}

fn usual_spelling((name, value): (String, String)) -> (String, String) {
    match (name.as_str(), value.as_str()) {
        ("ssl", "true") | ("requiressl", "1") => ("sslmode".to_owned(), "require".to_owned()),
        ("ssl-mode", _) => ("sslmode".to_owned(), value),
        ("ssl-root-cert" | "ssl-ca", _) => ("sslrootcert".to_owned(), value),
        _ => (name, value),
    }
}

/// Chooses the mode and the authorities.
fn secure(options: PgConnectOptions, parameters: &Parameters) -> anyhow::Result<PgConnectOptions> {
    let root = parameters.get("sslrootcert", "PGSSLROOTCERT");
    let by_system = root.as_deref() == Some("system");
    let mode = match parameters.get("sslmode", "PGSSLMODE") {
        Some(mode) => mode.parse().context("sslmode (in DATABASE_URL, or as PGSSLMODE) is not valid")?,
        None if by_system => PgSslMode::VerifyFull,
        None if parameters.get("requiressl", "PGREQUIRESSL").as_deref() == Some("1") => PgSslMode::Require,
        None => PgSslMode::Prefer,
    };
    ensure!(
        !by_system || matches!(mode, PgSslMode::VerifyFull),
        "sslrootcert=system needs sslmode=verify-full, since anyone can get a certificate from those authorities"
    );
    let authorities = match mode {
        PgSslMode::Disable | PgSslMode::Allow | PgSslMode::Prefer => return Ok(options.ssl_mode(mode)),
        _ if by_system => None,
        _ => own_authorities(root)?,
    };
    if let Some(revoked) = authorities.as_ref().and_then(|_| libpq_file("root.crl")) {
        bail!("Weekboard's PostgreSQL driver cannot check the revocations in {}", revoked.display());
    }
    let mode = match (mode, &authorities) {
        (PgSslMode::Require | PgSslMode::VerifyFull, None) => mode,
        (PgSslMode::VerifyFull, Some(pem)) if covers_system(pem) => mode,
        (_, Some(pem)) if covers_system(pem) => PgSslMode::VerifyCa,
        // sqlx always trusts the system's authorities, whose signature proves nothing without the name.
        _ => {
            tracing::warn!(
                "the system's certificate authorities are trusted for PostgreSQL too, so its certificate must name \
                 its host; to trust only sslrootcert, set SSL_CERT_FILE to the same file and unset SSL_CERT_DIR"
            );
            PgSslMode::VerifyFull
        }
    };
    // Even when empty, this replaces what sqlx took from PGSSLROOTCERT.
    Ok(options.ssl_mode(mode).ssl_root_cert_from_pem(authorities.unwrap_or_default()))
}

fn own_authorities(root: Option<String>) -> anyhow::Result<Option<Vec<u8>>> {
    let path = match root {
        Some(pem) if pem.trim_start().starts_with("-----BEGIN") => return Ok(Some(pem.into_bytes())),
        root => root.map(PathBuf::from).or_else(|| libpq_file("root.crt")),
    };
    let read =
        |path: PathBuf| std::fs::read(&path).with_context(|| format!("cannot read sslrootcert {}", path.display()));
    path.map(read).transpose()
}

/// A file that libpq uses without being told to.
fn libpq_file(name: &str) -> Option<PathBuf> {
    env::home_dir().map(|home| home.join(".postgresql").join(name)).filter(|path| path.exists())
}

/// Whether the system trusts no authority beyond those in `pem`.
fn covers_system(pem: &[u8]) -> bool {
    let own: Vec<_> = CertificateDer::pem_slice_iter(pem).flatten().collect();
    rustls_native_certs::load_native_certs().certs.iter().all(|authority| own.contains(authority))
}
