//! Values of flags, refused in plain words.

use std::num::NonZeroU32;

use chrono::{DateTime, Utc};

use crate::rules::{
    league::Outcome,
    text::{check_id, check_kind},
    zone::Zone,
};

pub fn user_id(text: &str) -> Result<String, String> {
    check_id(text).map(|()| text.to_owned())
}

pub fn positive(text: &str) -> Result<NonZeroU32, &'static str> {
    text.parse().map_err(|_| "must be a whole number from 1 to 4294967295")
}

pub fn zone(text: &str) -> Result<Zone, &'static str> {
    text.parse().map_err(|_| "must be an IANA time zone, like Asia/Seoul or UTC")
}

pub fn time(text: &str) -> Result<DateTime<Utc>, &'static str> {
    text.parse().map_err(|_| "must be a time with its offset, like 2027-01-04T00:10:00Z")
}

pub fn segment(text: &str) -> Result<String, String> {
    check_kind(text).map(|()| text.to_owned())
}

pub fn outcome(text: &str) -> Result<Outcome, &'static str> {
    let named =
        [Outcome::Promoted, Outcome::Stays, Outcome::Demoted].into_iter().find(|outcome| outcome.name() == text);
    named.ok_or("must be promoted, stays or demoted")
}

pub fn thousands(text: &str) -> Result<char, &'static str> {
    text.parse()
        .ok()
        .filter(|mark| [',', '.'].contains(mark))
        .ok_or("must be , or . (spaces and apostrophes need no flag)")
}
