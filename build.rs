//! Joins the files that `sql/schema/install.sql` lists into the one script that the binary runs.

use std::{env, fs, path::Path};

fn main() -> std::io::Result<()> {
    // `sqlx::migrate!` notices a changed migration, but not a new one.
    println!("cargo::rerun-if-changed=migrations");
    println!("cargo::rerun-if-changed=sql/schema");
    let folder = Path::new("sql/schema");
    let list = fs::read_to_string(folder.join("install.sql"))?;
    let files = list.lines().filter_map(|line| line.strip_prefix("\\ir "));
    let script: String = files.map(|file| fs::read_to_string(folder.join(file))).collect::<Result<_, _>>()?;
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join("definitions.sql"), script)
}
