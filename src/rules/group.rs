//! Who is ranked with whom, and among how many groups.

use std::num::NonZeroU32;

use md5::{Digest, Md5};

/// Group ids are PostgreSQL `integer`s.
pub const MAX_GROUPS: u32 = i32::MAX as u32;

/// A period splits once its mean group is this many times its target.
pub const SPLIT_THRESHOLD: u64 = 2;

/// The group of a user in the period with this label: the first 13 hex digits of
/// `md5(user_id + ":" + label)`, modulo the number of groups.
///
/// ```
/// let total_groups = std::num::NonZeroU32::new(100).unwrap();
/// assert_eq!(weekboard::group_of("42", "2026-W52", total_groups), 78);
/// ```
pub fn group_of(user_id: &str, label: &str, total_groups: NonZeroU32) -> u32 {
    let first_52_bits = hash_of(user_id, label) >> 76;
    (first_52_bits as u64 % u64::from(total_groups.get())) as u32
}

pub fn hash_of(user_id: &str, label: &str) -> u128 {
    u128::from_be_bytes(Md5::new().chain_update(user_id).chain_update(":").chain_update(label).finalize().into())
}

/// `max(1, round(players / group_size))`.
pub fn groups_for(players: u64, group_size: NonZeroU32) -> NonZeroU32 {
    let size = u64::from(group_size.get());
    clamp((2 * players + size) / (2 * size))
}

/// The players to size a period for, from those of the three before it: their median, so that one odd
/// period sizes no other. An empty one says nothing, and then the largest is safest.
pub fn expected_players(mut before: [u64; 3]) -> u64 {
    before.sort_unstable();
    if before[0] == 0 { before[2] } else { before[1] }
}

/// The number of groups that a period splits into, if it is overfull.
pub fn split(players: u64, total_groups: NonZeroU32, group_size: NonZeroU32) -> Option<NonZeroU32> {
    let capacity = u64::from(total_groups.get()) * u64::from(group_size.get());
    (players > SPLIT_THRESHOLD * capacity).then(|| fit(players, total_groups, group_size))
}

/// The multiple of `total_groups` whose mean is closest to the target. Each new group is then a part of one old group.
pub fn fit(players: u64, total_groups: NonZeroU32, group_size: NonZeroU32) -> NonZeroU32 {
    let groups = u64::from(total_groups.get());
    let capacity = groups * u64::from(group_size.get());
    let miss = |factor: u64| (players as f64 / factor as f64 - capacity as f64).abs();
    let lower = (players / capacity).max(1);
    clamp(groups * if miss(lower) <= miss(lower + 1) { lower } else { lower + 1 })
}

pub fn check_count(count: NonZeroU32) -> Result<(), String> {
    if count.get() > MAX_GROUPS { Err(format!("must be at most {MAX_GROUPS}")) } else { Ok(()) }
}

fn clamp(groups: u64) -> NonZeroU32 {
    NonZeroU32::new(groups.min(MAX_GROUPS.into()) as u32).unwrap_or(NonZeroU32::MIN)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn n(value: u32) -> NonZeroU32 {
        NonZeroU32::new(value).unwrap()
    }

    #[test]
    fn the_number_of_groups_is_rounded_and_at_least_one() {
        let groups = [0, 44, 45, 1_000_000].map(|players| groups_for(players, n(30)).get());
        assert_eq!(groups, [1, 1, 2, 33_333]);
    }

    #[test]
    fn a_split_takes_the_factor_whose_mean_is_closest_to_the_target() {
        assert_eq!(split(60, n(1), n(30)), None);
        assert_eq!(split(61, n(1), n(30)), Some(n(2)));
        // 134 / 4 = 33.5 misses by more than 134 / 5 = 26.8, though 134 / 30 rounds to 4.
        assert_eq!(split(134, n(1), n(30)), Some(n(5)));
        assert_eq!(split(20_000, n(7), n(30)), Some(n(665)));
    }
}
