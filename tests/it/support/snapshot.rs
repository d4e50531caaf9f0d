//! Files in the repository that show what the product makes.

use std::path::Path;

/// The committed text of a file. With `WEEKBOARD_UPDATE_SNAPSHOTS` set, `now` is written there first.
pub fn snapshot(file: &str, now: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if std::env::var_os("WEEKBOARD_UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&path, now).unwrap();
    }
    std::fs::read_to_string(path).unwrap_or_default()
}

/// Names the first line that differs.
#[track_caller]
pub fn assert_same_lines(committed: &str, now: &str, what: &str) {
    let [committed, now] = [committed, now].map(|text| Vec::from_iter(text.lines().chain(["(the end)"])));
    if let Some((was, is)) = committed.iter().zip(&now).find(|(was, is)| was != is) {
        panic!("{what} differs; WEEKBOARD_UPDATE_SNAPSHOTS=1 rewrites the snapshot\n- {was}\n+ {is}");
    }
}
