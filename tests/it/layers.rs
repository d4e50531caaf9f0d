//! Imports point one way, and the interfaces reach storage through the engine alone.

use std::path::{Path, PathBuf};

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

#[test]
fn no_layer_names_one_that_it_must_not_know() {
    for (layer, forbidden) in [
        ("interfaces", &["store", "projection"][..]),
        ("engine", &["interfaces"]),
        ("projection", &["interfaces", "engine"]),
        ("store", &["interfaces", "engine", "projection"]),
        ("rules", &["interfaces", "engine", "projection", "store", "tokio"]),
    ] {
        for file in files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer)) {
            let source = std::fs::read_to_string(&file).unwrap();
            for module in forbidden {
                assert!(!source.contains(&format!("{module}::")), "{} uses {module}", file.display());
            }
        }
    }
}
