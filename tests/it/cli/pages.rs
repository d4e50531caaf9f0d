//! Pages of the manual, run as they are written, outside the checkout.

use std::path::Path;

use crate::support::*;

/// Returns what its commands print.
async fn follow(page: &str) -> String {
    let (folder, address) = (open_folder(), format!("127.0.0.1:{}", free_port()));
    let blocks = page.split("```sh\n").skip(1);
    let commands = String::from_iter(blocks.map(|rest| rest.split_once("```").unwrap().0));
    // Without a grace, so that last week is final even in Monday's first minutes.
    let commands = commands.replace("close_after = 600", "close_after = 0");
    // The server must end even if a command fails.
    let script =
        format!("trap 'kill $! 2>/dev/null || true; wait' EXIT\n{}wait", commands.replace("127.0.0.1:8080", &address));
    let binaries = Path::new(env!("CARGO_BIN_EXE_weekboard")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut shell = std::process::Command::new("bash");
    shell.args(["-ec", &script]).current_dir(&folder).env_clear();
    shell.env("PATH", path).env("TMPDIR", folder.path()).env("WEEKBOARD_LISTEN", address);
    let printed = run(&mut shell, b"").ok();
    let data_dir = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).find(|path| path.is_dir());
    until_postgres_has_stopped(&data_dir.unwrap()).await;
    printed
}

#[tokio::test]
async fn the_guide_leads_to_a_league_and_its_prizes() {
    let printed = follow(include_str!("../../../docs/guide.md")).await;
    for expected in
        [r#""passed":[{"rank":2,"user_id":"8","points":10"#, r#""league":{"name":"silver""#, r#""outcome":"promoted""#]
    {
        assert!(printed.contains(expected), "no {expected} in {printed}");
    }
    assert_eq!(printed.matches("\"group_id\"").count(), 9, "three winners in each of three groups");
    assert!(printed.contains("The test clock is 7d 10m ahead") && printed.contains("period.closed"), "{printed}");
}

#[tokio::test]
async fn moving_in_keeps_each_players_league_segment_and_points() {
    let page = include_str!("../../../docs/moving-in.md");
    let results = "SELECT segment, league, rank, user_id, points FROM weekboard.standings ORDER BY 1, 2, 3";
    let printed = follow(&format!("{page}```sh\nweekboard psql -XAt -F ' ' -c '{results}'\n```")).await;
    let expected = "de silver 1 elk 90\nde silver 2 18 35\nkr gold 1 owl 1500\nkr gold 2 17 640\nkr gold 3 fox 513\n";
    assert!(printed.ends_with(expected), "{printed}");
}
