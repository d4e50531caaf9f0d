//! The server's settings. Each is a flag and an environment variable; an empty value is unset.

use std::net::SocketAddr;

use clap::Args;

#[derive(Args)]
pub struct ServeSettings {
    /// The address to serve HTTP on
    #[arg(long, env = "WEEKBOARD_LISTEN", default_value = "127.0.0.1:8080")]
    pub listen: SocketAddr,
    /// Keys that may do everything, separated by commas
    #[arg(long, env = "WEEKBOARD_ADMIN_KEY", hide_env_values = true)]
    pub admin_key: Option<String>,
    /// Keys that may post events, manage users and read as anyone, separated by commas
    #[arg(long, env = "WEEKBOARD_SERVER_KEY", hide_env_values = true)]
    pub server_key: Option<String>,
    /// Keys that open the console alone, to read, hide and void, separated by commas
    #[arg(long, env = "WEEKBOARD_SUPPORT_KEY", hide_env_values = true)]
    pub support_key: Option<String>,
    /// Keys that may read /metrics and nothing else, separated by commas
    #[arg(long, env = "WEEKBOARD_METRICS_KEY", hide_env_values = true)]
    pub metrics_key: Option<String>,
    #[command(flatten)]
    pub tokens: TokenSettings,
    /// Where the public keys of RS256 and ES256 player tokens are; needs the issuer and audience
    #[arg(long, env = "WEEKBOARD_JWKS_URL")]
    pub jwks_url: Option<String>,
    /// Web origins that may call the API, separated by commas, or *
    #[arg(long, env = "WEEKBOARD_CORS_ORIGINS")]
    pub cors_origins: Option<String>,
    /// A Redis or Valkey to project rankings to: redis://… or rediss://…
    #[arg(long, env = "REDIS_URL", hide_env_values = true)]
    pub redis_url: Option<String>,
    /// Memory for cached groups, in MiB
    #[arg(long, env = "WEEKBOARD_CACHE_MIB", default_value_t = 160)]
    pub cache_mib: u32,
    /// Requests a second that one player may make; 0 for no limit
    #[arg(long, env = "WEEKBOARD_PLAYER_RATE", default_value_t = 50)]
    pub player_rate: u32,
    /// Streams that this instance keeps open at once
    #[arg(long, env = "WEEKBOARD_MAX_STREAMS", default_value_t = 20_000)]
    pub max_streams: u32,
    /// Seconds for which an idle connection is kept; make it longer than your load balancer's
    #[arg(long, env = "WEEKBOARD_IDLE_TIMEOUT", default_value_t = 75, value_parser = clap::value_parser!(u32).range(1..))]
    pub idle_timeout: u32,
    /// Where to post a message when a period closes; needs the secret
    #[arg(long, env = "WEEKBOARD_WEBHOOK_URL", hide_env_values = true)]
    pub webhook_url: Option<String>,
    /// Secrets that sign those messages, as whsec_…, separated by commas
    #[arg(long, env = "WEEKBOARD_WEBHOOK_SECRET", hide_env_values = true)]
    pub webhook_secret: Option<String>,
    #[command(flatten)]
    pub kafka: KafkaSettings,
}

#[derive(Args)]
pub struct TokenSettings {
    /// Secrets of HS256 player tokens, separated by commas; the first one signs
    #[arg(long, env = "WEEKBOARD_JWT_SECRET", hide_env_values = true)]
    pub jwt_secret: Option<String>,
    /// The `iss` that player tokens must have
    #[arg(long, env = "WEEKBOARD_JWT_ISSUER")]
    pub jwt_issuer: Option<String>,
    /// Audiences, one of which player tokens must have, separated by commas
    #[arg(long, env = "WEEKBOARD_JWT_AUDIENCE")]
    pub jwt_audience: Option<String>,
    /// The claim that holds the audience
    #[arg(long, env = "WEEKBOARD_JWT_AUDIENCE_CLAIM", default_value = "aud", value_parser = ["aud", "azp", "client_id"])]
    pub jwt_audience_claim: String,
}

#[derive(Args)]
pub struct KafkaSettings {
    /// Kafka brokers to take events from, as host:port, separated by commas
    #[arg(long, env = "WEEKBOARD_KAFKA_BROKERS")]
    pub kafka_brokers: Option<String>,
    /// The topic of events, or several separated by commas
    #[arg(long, env = "WEEKBOARD_KAFKA_TOPIC")]
    pub kafka_topic: Option<String>,
    /// The consumer group that the instances share
    #[arg(long, env = "WEEKBOARD_KAFKA_GROUP", default_value = "weekboard")]
    pub kafka_group: String,
    /// Where records keep an event's fields, as field=path, separated by commas
    #[arg(long, env = "WEEKBOARD_KAFKA_MAP")]
    pub kafka_map: Option<String>,
    /// How records write their times: epoch, epoch_ms, epoch_us or a strftime pattern [default: RFC 3339]
    #[arg(long, env = "WEEKBOARD_KAFKA_TIME_FORMAT")]
    pub kafka_time_format: Option<String>,
    /// librdkafka settings, as name=value, separated by semicolons, or as a JSON object
    #[arg(long, env = "WEEKBOARD_KAFKA_CONFIG", hide_env_values = true)]
    pub kafka_config: Option<String>,
}

pub fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

pub fn list(setting: &Option<String>) -> impl Iterator<Item = &str> {
    setting.iter().flat_map(|values| values.split(',')).map(str::trim).filter(|value| !value.is_empty())
}
