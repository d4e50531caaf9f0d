//! Player tokens: JWTs signed with a shared secret, or by a login provider.

use std::sync::Arc;

use anyhow::{Context, ensure};
use chrono::{DateTime, TimeDelta, Utc};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation, errors::ErrorKind};
use moka::sync::Cache;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    KeySet,
    friends::{self, Friends},
};
use crate::{
    clock::Clock,
    error::{Error, Result},
    interfaces::settings::{TokenSettings, given, list},
    rules::text::check_id,
};

/// A provider's clock may run a little ahead of ours.
const NOT_BEFORE_LEEWAY: TimeDelta = TimeDelta::seconds(60);
/// Checking a public-key signature costs more than the rest of a request, so the result is kept.
const REMEMBERED_BYTES: u64 = 32 << 20;

#[derive(Debug, Clone)]
pub struct Player {
    pub user_id: String,
    pub expires_at: DateTime<Utc>,
    pub friends: Friends,
}

#[derive(Deserialize)]
struct Claims {
    #[serde(default)]
    sub: Value,
    exp: Option<f64>,
    nbf: Option<f64>,
    #[serde(default)]
    azp: Value,
    #[serde(default)]
    client_id: Value,
    #[serde(default)]
    friends: Value,
}

pub struct Tokens {
    secrets: Vec<(EncodingKey, DecodingKey)>,
    provider: Option<KeySet>,
    issuer: Option<String>,
    audiences: Vec<String>,
    audience_claim: String,
    by_secret: Validation,
    /// Each with the key that signed it, so that it is forgotten when that key is withdrawn.
    remembered: Cache<String, (Player, Arc<DecodingKey>)>,
    clock: Clock,
}

impl Tokens {
    pub fn new(settings: &TokenSettings, provider: Option<KeySet>, clock: Clock) -> anyhow::Result<Self> {
        let issuer = given(&settings.jwt_issuer);
        let audiences: Vec<String> = list(&settings.jwt_audience).map(str::to_owned).collect();
        let by_aud = settings.jwt_audience_claim == "aud";
        ensure!(by_aud || !audiences.is_empty(), "WEEKBOARD_JWT_AUDIENCE_CLAIM needs WEEKBOARD_JWT_AUDIENCE");
        // The library knows only `aud`; another claim is checked in `player`.
        let aud = (by_aud && !audiences.is_empty()).then_some(&audiences);
        let keys = |secret: &str| {
            Ok((EncodingKey::from_secret(secret.as_bytes())?, DecodingKey::from_secret(secret.as_bytes())?))
        };
        let mut by_secret = Validation::new(Algorithm::HS256);
        // Times are checked in `player`, on the injected clock.
        (by_secret.validate_exp, by_secret.validate_aud) = (false, aud.is_some());
        by_secret.set_required_spec_claims(
            &[issuer.map(|_| "iss"), aud.map(|_| "aud")].into_iter().flatten().collect::<Vec<_>>(),
        );
        issuer.inspect(|issuer| by_secret.set_issuer(&[issuer]));
        aud.inspect(|audiences| by_secret.set_audience(audiences));
        Ok(Self {
            secrets: list(&settings.jwt_secret).map(keys).collect::<anyhow::Result<_>>()?,
            provider,
            issuer: issuer.map(str::to_owned),
            audiences,
            audience_claim: settings.jwt_audience_claim.clone(),
            by_secret,
            remembered: Cache::builder()
                .max_capacity(REMEMBERED_BYTES)
                .weigher(|token: &String, (player, _): &(Player, _)| {
                    let friends = player.friends.iter().flat_map(|ids| ids.iter()).map(|id| id.len() + 32);
                    (token.len() + friends.sum::<usize>() + 400) as u32
                })
                .build(),
            clock,
        })
    }

    pub fn sign(&self, user_id: &str, lifetime: TimeDelta) -> anyhow::Result<String> {
        self.sign_with_friends(user_id, &[], lifetime)
    }

    pub fn sign_with_friends(&self, user_id: &str, friends: &[String], lifetime: TimeDelta) -> anyhow::Result<String> {
        let (key, _) = self.secrets.first().context("WEEKBOARD_JWT_SECRET is not set")?;
        let mut claims = json!({"sub": user_id, "exp": (self.clock.now() + lifetime).timestamp()});
        for (name, value) in [("iss", self.issuer.as_ref()), (self.audience_claim.as_str(), self.audiences.first())] {
            if let Some(value) = value {
                claims[name] = value.as_str().into();
            }
        }
        if !friends.is_empty() {
            claims["friends"] = friends.into();
        }
        Ok(jsonwebtoken::encode(&Header::default(), &claims, key)?)
    }

    pub async fn verify(&self, token: &str) -> Result<Player> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| refuse("is not a JWT"))?;
        // The algorithm picks the family of keys, so a public key can never pass for a secret.
        let player = match (header.alg, &self.provider) {
            (Algorithm::HS256, _) if !self.secrets.is_empty() => self.verify_by_secret(token)?,
            (Algorithm::RS256 | Algorithm::ES256, Some(provider)) => {
                Box::pin(self.verify_by_provider(token, &header, provider)).await?
            }
            (algorithm, _) => {
                return Err(refuse(&format!("is signed with {algorithm:?}, for which no key is configured")));
            }
        };
        if player.expires_at <= self.clock.now() { Err(refuse("has expired")) } else { Ok(player) }
    }

    fn verify_by_secret(&self, token: &str) -> Result<Player> {
        let mut attempts = self.secrets.iter().map(|(_, key)| jsonwebtoken::decode(token, key, &self.by_secret));
        let signed =
            attempts.find(|attempt| !attempt.as_ref().is_err_and(|error| *error.kind() == ErrorKind::InvalidSignature));
        self.player(signed.unwrap_or_else(|| Err(ErrorKind::InvalidSignature.into())).map_err(explain)?.claims)
    }

    async fn verify_by_provider(&self, token: &str, header: &Header, provider: &KeySet) -> Result<Player> {
        let key_id = header.kid.as_deref().ok_or_else(|| refuse("has no kid in its header"))?;
        let key = provider.key(key_id, self.clock.now()).await?;
        let key = key.ok_or_else(|| refuse("names a key that its issuer does not list"))?;
        if let Some((player, _)) = self.remembered.get(token).filter(|(_, signer)| Arc::ptr_eq(signer, &key)) {
            return Ok(player);
        }
        let mut validation = self.by_secret.clone();
        validation.algorithms = vec![header.alg];
        let player = self.player(jsonwebtoken::decode(token, &key, &validation).map_err(explain)?.claims)?;
        self.remembered.insert(token.to_owned(), (player.clone(), key));
        Ok(player)
    }

    fn player(&self, claims: Claims) -> Result<Player> {
        for (name, value) in [("azp", &claims.azp), ("client_id", &claims.client_id)] {
            if name == self.audience_claim && !self.audiences.iter().any(|audience| value == audience) {
                return Err(refuse(&format!("has the wrong audience in {name}, or none")));
            }
        }
        let user_id = id_in(claims.sub).ok_or_else(|| refuse("needs a sub that is text or an integer"))?;
        check_id(&user_id).map_err(|cause| refuse(&format!("has a bad sub: it {cause}")))?;
        let time = |seconds: f64| DateTime::from_timestamp(seconds as i64, 0);
        if claims.nbf.and_then(time).is_some_and(|start| start > self.clock.now() + NOT_BEFORE_LEEWAY) {
            return Err(refuse("is not valid yet"));
        }
        let expires_at = claims.exp.and_then(time).ok_or_else(|| refuse("needs an exp"))?;
        Ok(Player { user_id, expires_at, friends: friends::read(claims.friends) })
    }
}

pub(super) fn id_in(claim: Value) -> Option<String> {
    match claim {
        Value::String(text) => Some(text),
        Value::Number(number) if !number.is_f64() => Some(number.to_string()),
        _ => None,
    }
}

fn refuse(cause: &str) -> Error {
    Error::Unauthenticated(format!("the player token {cause}"))
}

fn explain(error: jsonwebtoken::errors::Error) -> Error {
    match error.kind() {
        ErrorKind::InvalidIssuer => refuse("has the wrong issuer"),
        ErrorKind::InvalidAudience => refuse("has the wrong audience"),
        ErrorKind::MissingRequiredClaim(claim) => refuse(&format!("has no {claim}")),
        ErrorKind::Json(_) | ErrorKind::InvalidClaimFormat(_) => refuse("has claims of the wrong type"),
        _ => refuse("has a wrong signature"),
    }
}
