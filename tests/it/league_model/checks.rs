//! Compares what the board serves with the reference.

use serde_json::{Value, json};

use super::{
    game::{Game, USERS, label},
    reference::LEAGUES,
    seating::{Place, Range},
};

pub fn range_in(ranking: &Value) -> Range {
    let number = |field: &str| ranking["group"][field].as_u64().unwrap_or_else(|| panic!("no group: {ranking}")) as u32;
    (number("first_group"), number("total_groups"))
}

fn users() -> impl Iterator<Item = String> {
    (0..USERS).map(|user| user.to_string())
}

fn outcome(step: isize) -> &'static str {
    ["demoted", "stays", "promoted"][(step + 1) as usize]
}

/// What rankings and history have in common.
fn summary(served: &Value) -> Value {
    let period = &served["period"];
    json!({
        "label": period["label"], "final": period["final"],
        "group": served["group"], "league": served["league"], "me": served["me"],
    })
}

impl Game {
    pub async fn ranking(&self, day: usize, user: &str) -> Value {
        self.app.get(&format!("/v1/boards/daily/ranking?period={}&user_id={user}", label(day))).await.ok()
    }

    fn is_provisional(&self, day: usize) -> bool {
        day > self.reference.first_open
    }

    fn expected_entry(&self, day: usize, place: &Place) -> Value {
        let standing = self.reference.standing(day, place);
        let rank = standing.rank.filter(|_| self.reference.is_shown(day, place));
        json!({"rank": rank, "user_id": place.user, "points": place.points.unwrap_or(0), "outcome": outcome(standing.step)})
    }

    fn expected_summary(&self, day: usize, place: &Place) -> Value {
        let (seating, standing) = (&self.reference.days[day], self.reference.standing(day, place));
        let (level, (first_group, total_groups)) = (seating.level_of(place), seating.waves[place.wave].range.unwrap());
        json!({
            "label": label(day),
            "final": self.reference.is_final(day),
            "group": {
                "id": seating.group_of(place), "first_group": first_group, "total_groups": total_groups,
                "players": standing.players,
            },
            "league": {
                "name": LEAGUES[level].name, "level": level, "provisional": self.is_provisional(day),
                "promote_rank": standing.promote_rank, "demote_rank": standing.demote_rank,
            },
            "me": self.expected_entry(day, place),
        })
    }

    /// A wave keeps the range in which it was first seen. Only today's hashed leagues may split.
    fn learn_range(&mut self, day: usize, wave: usize, served: Range, context: &str) {
        if let Some(known) = self.reference.days[day].waves[wave].range.replace(served) {
            let may_split = self.groups_per_wave.is_none() && day == self.today;
            let has_split = may_split && served.1 > known.1 && served.1.is_multiple_of(known.1);
            assert!(served == known || has_split, "{context}: in {served:?}, but their wave is {known:?}");
        }
        assert_eq!(served.1, self.groups_per_wave.unwrap_or(served.1), "{context}: total_groups");
    }

    pub async fn check_ranking(&mut self, day: usize, user: &str) {
        let (served, context) = (self.ranking(day, user).await, format!("{user} on {}", label(day)));
        let Some(wave) = self.reference.days[day].place_of(user).map(|place| place.wave) else {
            return self.check_unplaced(day, user, &served, &context);
        };
        self.learn_range(day, wave, range_in(&served), &context);
        let place = self.reference.days[day].place_of(user).unwrap();
        assert_eq!(summary(&served), self.expected_summary(day, place), "{context}");
        let shown = self.reference.group(day, place).into_iter().filter(|rival| self.reference.is_shown(day, rival));
        let entries = Value::from_iter(shown.map(|rival| self.expected_entry(day, rival)));
        assert_eq!(served["entries"], entries, "{context}");
    }

    fn check_unplaced(&self, day: usize, user: &str, served: &Value, context: &str) {
        assert_eq!((&served["me"]["rank"], &served["me"]["points"]), (&Value::Null, &json!(0)), "{context}");
        if self.groups_per_wave.is_some() {
            assert_eq!((&served["group"], &served["entries"]), (&Value::Null, &json!([])), "{context}");
        }
        if !self.reference.is_final(day) {
            assert_eq!(
                served["league"]["level"],
                self.reference.next_level(day, user).0,
                "{context}: the league to come"
            );
            assert_eq!(served["league"]["provisional"], self.is_provisional(day), "{context}");
        }
    }

    pub async fn check_rankings(&mut self, day: usize) {
        for (index, user) in users().enumerate() {
            // Those without a place are many, and slow to look up, so they take turns.
            if index % 4 == self.today % 4 || self.reference.days[day].place_of(&user).is_some() {
                self.check_ranking(day, &user).await;
            }
        }
        let seating = &self.reference.days[day];
        // A wave that everyone has left can no longer be read, so its range may be from before a split.
        let mut ranges: Vec<_> =
            seating.places.iter().filter_map(|place| Some((seating.waves[place.wave].range?, place.wave))).collect();
        ranges.sort_unstable();
        ranges.dedup();
        let are_apart = ranges.windows(2).all(|pair| pair[0].0.0 + pair[0].0.1 <= pair[1].0.0);
        assert!(are_apart, "waves share groups on {}: {ranges:?}", label(day));
    }

    async fn check_history(&self, user: &str) {
        let served = self.app.get(&format!("/v1/boards/daily/history?user_id={user}")).await.ok();
        let served: Vec<_> = served["periods"].as_array().unwrap().iter().map(summary).collect();
        let expected = (*self.kept_days().start()..self.today).rev().filter_map(|day| {
            let place = self.reference.days[day].place_of(user).filter(|place| place.points.is_some())?;
            Some(self.expected_summary(day, place))
        });
        assert_eq!(Value::from(served), Value::from_iter(expected), "the history of {user}");
    }

    async fn check_view(&self) {
        let query = "SELECT period, user_id, group_id, league, rank, points, outcome FROM weekboard.standings \
                     WHERE board = 'daily'";
        let served = self.world.sql(query).await;
        let mut served: Vec<_> = served.split_terminator(", ").collect();
        let mut expected = Vec::new();
        for day in self.kept_days() {
            let seating = &self.reference.days[day];
            for place in seating.places.iter().filter(|place| self.reference.is_shown(day, place)) {
                let (group, league) = (seating.group_of(place), LEAGUES[seating.level_of(place)].name);
                let standing = self.reference.standing(day, place);
                let (rank, points, outcome) = (standing.rank.unwrap(), place.points.unwrap(), outcome(standing.step));
                expected.push(format!("{} {} {group} {league} {rank} {points} {outcome}", label(day), place.user));
            }
        }
        served.sort_unstable();
        expected.sort_unstable();
        assert_eq!(served, expected, "the view");
    }

    /// Today's rankings and those of one other day, and the view of all.
    pub async fn check_board(&mut self) {
        self.app.settle().await;
        self.check_rankings(self.today).await;
        if let Some(day) = self.rng.choice(*self.kept_days().start()..self.today) {
            self.check_rankings(day).await;
        }
        self.check_view().await;
        if let Some(dropped) = self.kept_days().start().checked_sub(1) {
            let path = format!("/v1/boards/daily/ranking?period={}&user_id=0", label(dropped));
            assert_eq!(self.app.get(&path).await.status, 410);
        }
    }

    /// A history spans three days, so a third of the users each day covers every place.
    pub async fn check_histories(&self) {
        for user in users().skip(self.today % 3).step_by(3) {
            self.check_history(&user).await;
        }
    }
}
