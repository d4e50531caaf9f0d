//! The statements that are composed at run time, as PostgreSQL receives them, are the files in `sql/rendered`.

use std::{collections::BTreeSet, path::Path};

use serde_json::json;

use crate::support::*;

/// Slots that stand for a few words, and need no snapshot to be understood.
const SMALL_SLOTS: [&str; 3] = ["{{opted_out}}", "{{seat_group}}", "{{whole_period}}"];

struct Snapshots {
    proxy: Proxy,
    files: BTreeSet<String>,
}

impl Snapshots {
    /// Compares the latest text of each statement with the snapshot of this form.
    #[track_caller]
    fn check(&mut self, form: &str, statements: &[&str]) {
        for statement in statements {
            let heard = self.proxy.heard(statement).unwrap_or_else(|| panic!("{statement} has not been run"));
            let lines = heard.lines().map(str::trim_end).filter(|line| !line.is_empty());
            let text = String::from_iter(lines.flat_map(|line| [line, "\n"]));
            let file = format!("{}{form}.sql", statement.rsplit('/').next().unwrap());
            assert_same_lines(&snapshot(&format!("sql/rendered/{file}"), &text), &text, &file);
            self.files.insert(file);
        }
    }
}

/// The names and texts of the files in a folder and below it.
fn files_in(folder: &Path) -> Vec<(String, String)> {
    let read = |entry: std::io::Result<std::fs::DirEntry>| match entry.unwrap().path() {
        path if path.is_dir() => files_in(&path),
        path => vec![(path.file_name().unwrap().to_str().unwrap().to_owned(), std::fs::read_to_string(path).unwrap())],
    };
    Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).read_dir().unwrap().flat_map(read).collect()
}

#[tokio::test]
async fn every_form_of_the_composed_statements_is_committed() {
    const RECORD: &[&str] = &["events/record_events"];
    const RESCORE: &[&str] = &["events/rescore_user", "scores/rebuild_period"];
    let (world, proxy) = (World::new().await, Proxy::start(Postgres::shared().socket()).await);
    proxy.set(Link::Listening);
    let url = proxy.url(&world.name, &world.name);
    let app = world.instance(&["--database-url", &url, "--redis-url", ""]).await;
    let cli =
        async |words: &str| world.cli(&Vec::from_iter(words.split(' ').chain(["--database-url", &url]))).await.ok();
    let rescore = async |board: &str, kind: &str| {
        app.send([with(event("a", kind, 1), json!({"event_id": kind}))]).await;
        app.call("DELETE", &format!("/v1/users/a/events/{kind}"), "").await.ok();
        app.job(board, "rebuilds", json!({"from": "current", "to": "current"})).await;
    };
    let mut snapshots = Snapshots { proxy, files: BTreeSet::new() };

    app.put_board("weekly", json!({"kinds": ["xp"]})).await;
    rescore("weekly", "xp").await;
    snapshots.check("", &[RECORD, RESCORE].concat());
    app.call("POST", "/v1/events?return=standings", xp("a", 1)).await.ok();
    snapshots.check(".standings", RECORD);
    app.send(["01", "08", "15"].map(|day| xp_at("a", 1, &format!("2025-01-{day}T00:00:00Z")))).await;
    snapshots.check(".periods", RECORD);
    app.job("weekly", "regroups", json!({"period": "current", "total_groups": 2})).await;
    app.console_page("/console/boards/weekly/user?id=a").await;
    cli("rebuild --board weekly --from 2025-W01 --to 2025-W01 --dry-run").await;
    cli("verify").await;
    snapshots.check("", &["grouping/regroup_scores", "console/user_events", "events/first_unscored"]);
    snapshots.check("", &["scores/carry_sources", "scores/rule_out_carry"]);
    snapshots.check("", &["scores/preview_period", "scores/verify_period"]);

    app.put_board("waves", json!({"kinds": ["seated"], "groups_per_wave": 1})).await;
    rescore("waves", "seated").await;
    snapshots.check(".seats", RECORD);
    app.send([with(event("b", "seated", 1), json!({"occurred_at": "2025-01-01T00:00:00Z"}))]).await;
    let leagues = json!([{"name": "bronze"}, {"name": "silver"}]);
    app.put_board("leagues", json!({"kinds": ["seated"], "close_after": 0, "leagues": leagues})).await;
    app.settle().await;
    app.top("leagues", "current").await;
    for board in ["leagues", "weekly"] {
        app.get(&format!("/v1/boards/{board}/ranking?user_id=stranger")).await.ok();
    }
    snapshots.check("", &["grouping/seats_of_users", "users/unranked_users"]);
    app.call("POST", "/v1/boards/leagues/previews", json!({"from": "2025-W01", "to": "2025-W01", "reopen": true}))
        .await
        .ok();
    snapshots.check("", &["grouping/seat_newcomers", "grouping/misplaced", "scores/preview_seats"]);
    app.call("DELETE", "/v1/boards/leagues", "").await.ok();

    app.put_board("daily", json!({"kinds": ["carried"], "window": "day", "carry_over": 0.5})).await;
    let yesterday = || with(xp_at("a", 2, "2026-12-24T12:00:00Z"), json!({"kind": "carried"}));
    app.send([yesterday()]).await;
    app.settle().await;
    app.send([yesterday()]).await;
    snapshots.check(".carry", RECORD);

    let policy = json!({"type": "saturation", "terms": [{"kind": "lap", "of": "max", "weight": 2, "k": 5}]});
    app.put_board("laps", json!({"kinds": ["lap"], "where": {"course": "es"}, "policy": policy, "ties": "earliest"}))
        .await;
    let lap = || with(event("a", "lap", 1), json!({"metadata": {"course": "es"}}));
    app.send([with(lap(), json!({"event_id": "first lap"}))]).await;
    app.call("DELETE", "/v1/users/a/events/first%20lap", "").await.ok();
    app.job("laps", "rebuilds", json!({"from": "current", "to": "current"})).await;
    snapshots.check(".policy", &[RECORD, RESCORE].concat());
    // Policies are numbered in the order of the events' ids.
    app.send([with(xp("a", 1), json!({"event_id": "1"})), with(lap(), json!({"event_id": "2"}))]).await;
    snapshots.check(".policies", RECORD);

    let policy = json!({"type": "linear", "terms": [{"kind": "drill", "daily_cap": 100}]});
    app.put_board("capped", json!({"kinds": ["drill"], "policy": policy, "ties": "earliest"})).await;
    rescore("capped", "drill").await;
    snapshots.check(".cap", &[RECORD, &RESCORE[..1]].concat());

    app.put_board("global", json!({"kinds": ["crowd"], "group_size": null})).await;
    app.send((0..1_001).map(|user| event(user, "crowd", 1))).await;
    app.top("global", "current").await;
    snapshots.check("", &["scores/load_groups", "scores/load_whole_group"]);

    app.put_board("global", json!({"kinds": ["crowd"], "group_size": null, "notify_every": 1})).await;
    app.settle().await;
    app.call("DELETE", "/v1/boards/global", "").await.ok();
    app.settle().await;
    snapshots.check("", &["feed/find_work", "feed/load_to_compare", "feed/prune_groups"]);

    app.put_board("all", json!({"kinds": ["old"], "window": "all"})).await;
    app.send([with(xp_at("guest", 1, "2025-01-01T00:00:00Z"), json!({"kind": "old"}))]).await;
    app.call("PUT", "/v1/ledger", json!({"keep_days": 90})).await.ok();
    app.settle().await;
    snapshots.check("", &["pruning/add_to_bases"]);
    app.call("POST", "/v1/users/user/merges", json!({"from": "guest"})).await.ok();
    snapshots.check(".merge", &["pruning/add_to_bases"]);
    snapshots.check(".base", &RESCORE[..1]);

    let committed = BTreeSet::from_iter(files_in("sql/rendered".as_ref()).into_iter().map(|(file, _)| file));
    assert_eq!(committed, snapshots.files);
    let source = String::from_iter(files_in("src/store".as_ref()).into_iter().map(|(_, text)| text));
    let statements = source.split("sql_file!(\"").skip(1).map(|rest| rest.split('"').next().unwrap());
    let statements = Vec::from_iter(statements.map(|path| format!("{}.sql", path.rsplit('/').next().unwrap())));
    for (file, text) in files_in("sql/service".as_ref()).into_iter().filter(|(file, _)| statements.contains(file)) {
        let is_composed = SMALL_SLOTS.iter().fold(text, |text, slot| text.replace(slot, "")).contains("{{");
        assert_eq!(committed.contains(&file), is_composed, "whether {file} has a snapshot");
    }
}
