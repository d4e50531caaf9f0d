//! Holds each preview against what its job then does.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{
    Simulation,
    explain::difference,
    operation::{Job, ask},
};
use crate::support::with;

/// By period and user.
type Standings = BTreeMap<(String, String), Value>;

impl Simulation {
    pub async fn preview_and_run(&mut self, mut job: Job) {
        if job.total_groups.is_some() {
            return self.step(vec![job.operations()]).await;
        }
        self.cluster.set_time(self.now);
        let (before, groups_before) = self.standings(&job.board).await;
        let (path, order) =
            (format!("boards/{}/previews?limit=1000", job.board), with(job.rules.clone(), job.scope.clone()));
        let preview = ask(&self.cluster.apps[self.rng.usize(..2)], "POST", &path, order).await;
        self.log.note(format!("a preview says {preview}"));
        job.scope["preview_id"] = preview["preview_id"].clone();
        let clients = self.perform(vec![job.clone().operations()]).await;
        assert_eq!(preview["is_success"], clients[0][0].1["is_success"], "whether the rebuild is refused");
        let (is_done, now) = (clients[0][1].1["state"] == "done", self.now);
        self.check(&clients).await;
        if !is_done {
            return;
        }

        let (after, groups_after) = self.standings(&job.board).await;
        let (board, moves) = (&self.boards[&job.board][0], job.scope["move_players"] == true);
        let current = board.calendar().at(now);
        for number in job.periods.clone() {
            let label = board.calendar().label(number);
            // A split or a move comes after the rebuild.
            let has_split = board.rules(number)["groups_per_wave"].is_null()
                && groups_before.get(&label) != groups_after.get(&label);
            if number != current || !has_split && (!moves || preview["misplaced_total"] == 0) {
                compare(&preview, &label, &before, &after);
            }
        }
        compare_leagues(&preview, &board.calendar().label(current), moves, &before, &after);
    }

    /// With each period's number of groups.
    async fn standings(&mut self, board: &str) -> (Standings, BTreeMap<String, Value>) {
        let mut read = async |view| {
            let rows =
                self.cluster.rows(&format!("SELECT * FROM weekboard.{view} WHERE board = '{board}'"), "period").await;
            rows.as_array().unwrap().clone().into_iter()
        };
        let text = |row: &Value, column: &str| row[column].as_str().unwrap().to_owned();
        let standings =
            read("standings").await.map(|row| ((text(&row, "period"), text(&row, "user_id")), row)).collect();
        (standings, read("periods").await.map(|row| (text(&row, "period"), row["total_groups"].clone())).collect())
    }
}

fn compare(preview: &Value, label: &str, before: &Standings, after: &Standings) {
    let (mut rescored, mut moved) = (0, Vec::new());
    for key in BTreeSet::from_iter(before.keys().chain(after.keys())).into_iter().filter(|key| key.0 == label) {
        let [old, new] = [before, after].map(|standings| standings.get(key).unwrap_or(&Value::Null));
        rescored += usize::from(old["points"] != new["points"]);
        if old["rank"] != new["rank"] || old["outcome"] != new["outcome"] {
            moved.push(json!({
                "user_id": key.1, "group_id": if new.is_null() { &old["group_id"] } else { &new["group_id"] },
                "old_rank": old["rank"], "old_points": old["points"], "old_outcome": old["outcome"],
                "new_rank": new["rank"], "new_points": new["points"], "new_outcome": new["outcome"],
            }));
        }
    }
    let said =
        preview["periods"].as_array().unwrap().iter().find(|period| period["period"] == label).unwrap_or(&Value::Null);
    let lists = ["top_changes", "other_changes"].into_iter().filter_map(|list| said[list].as_array());
    let mut listed = Vec::from_iter(lists.flatten());
    listed.sort_by_key(|mover| mover["user_id"].as_str());
    let said = json!({"rescored": said["rescored"].as_u64().unwrap_or(0), "moved": listed});
    if let Some(found) = difference(&json!({"rescored": rescored, "moved": moved}), &said) {
        panic!("the preview of {label}{found}");
    }
}

fn compare_leagues(preview: &Value, current: &str, moves: bool, before: &Standings, after: &Standings) {
    for (key, old) in before.iter().filter(|(key, _)| key.0 == current) {
        let listed = preview["misplaced"].as_array().unwrap().iter().find(|user| user["user_id"] == key.1);
        let expected = listed.filter(|_| moves).map_or(&old["league"], |user| &user["due"]);
        assert!(after.get(key).is_none_or(|new| new["league"] == *expected), "{key:?} is not in {expected}");
    }
}
