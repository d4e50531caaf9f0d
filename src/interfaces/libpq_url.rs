//! The syntax of libpq's URLs, which is not that of the web's: a host may be missing, and `+` and `#` are plain text.

use anyhow::{Context, ensure};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

pub type Pairs = Vec<(String, String)>;

const ONE_HOST: &str = "names several hosts, and Weekboard connects to one; write a single address that follows the \
                        primary, like postgres://user:password@primary.example.com:5432/database";

/// Every part of the URL as a parameter. Of two with one name, the later counts.
pub fn parameters(url: &str) -> anyhow::Result<Pairs> {
    let rest = ["postgres://", "postgresql://"].iter().find_map(|scheme| url.trim_end().strip_prefix(scheme));
    let rest = rest.context("DATABASE_URL must look like postgres://user:password@host:5432/database")?;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (credentials, address) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    ensure!(!address.contains(','), "DATABASE_URL {ONE_HOST}");
    let (host, port) = match address.strip_prefix('[').and_then(|inside| inside.split_once(']')) {
        Some((host, rest)) => (host, rest.strip_prefix(':').unwrap_or(rest)),
        None => address.split_once(':').unwrap_or((address, "")),
    };
    // The error does not quote it, since it may be a part of the password.
    ensure!(
        port.is_empty() || port.parse::<u16>().is_ok(),
        "the port in DATABASE_URL is not a number up to 65535; in a password, write / as %2F and ? as %3F"
    );

    let parts = [("user", user), ("password", password), ("host", host), ("port", port), ("dbname", database)];
    let query = query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    let decode_pair = |(name, value): (&str, &str)| {
        // Web libraries write these with + for a space, which is the only way that such a value can be meant.
        let is_from_a_form = name.starts_with("options") || value.starts_with("-----BEGIN+");
        Ok((decode(name)?, if is_from_a_form { decode(&value.replace('+', " ")) } else { decode(value) }?))
    };
    parts.into_iter().filter(|(_, value)| !value.is_empty()).chain(query).map(decode_pair).collect()
}

/// Refuses a list of hosts. `source` says where it was given.
pub fn check_one_host(source: &str, hosts: &str) -> anyhow::Result<()> {
    ensure!(!hosts.contains(','), "{source} {ONE_HOST}");
    Ok(())
}

/// A URL with these parameters, which libpq and sqlx read alike.
pub fn url(parameters: &Pairs) -> String {
    let encode = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
    let query = Vec::from_iter(parameters.iter().map(|(name, value)| format!("{}={}", encode(name), encode(value))));
    format!("postgres:///?{}", query.join("&"))
}

fn decode(text: &str) -> anyhow::Result<String> {
    let decoded = percent_decode_str(text).decode_utf8().ok().map(String::from);
    decoded.context("an escape in DATABASE_URL is not UTF-8; write % itself as %25")
}
