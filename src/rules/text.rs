//! What ids, kinds and board names may look like.

const MAX_ID_BYTES: usize = 128;
const MAX_NAME_BYTES: usize = 64;

pub fn check_id(id: &str) -> Result<(), String> {
    check(id, MAX_ID_BYTES)
}

pub fn check_kind(kind: &str) -> Result<(), String> {
    check(kind, MAX_NAME_BYTES)
}

pub fn check_board_name(name: &str) -> Result<(), String> {
    check(name, MAX_NAME_BYTES)?;
    if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
        Ok(())
    } else {
        Err("may hold only ASCII letters, digits, '-', '_' and '.'".to_owned())
    }
}

fn check(text: &str, max_bytes: usize) -> Result<(), String> {
    if text.is_empty() || text.len() > max_bytes {
        Err(format!("must be 1 to {max_bytes} bytes long, not {}", text.len()))
    } else if text.chars().any(char::is_control) {
        Err("must not hold control characters".to_owned())
    } else if text == "." || text == ".." {
        Err(format!("must not be {text:?}, which no URL path can carry"))
    } else {
        Ok(())
    }
}

/// Enough of a bad value to recognise it by, however large it is.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(MAX_NAME_BYTES) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// `User ID`, `user-id` and `userId` all name `user_id`.
pub fn plain_name(name: &str) -> String {
    name.chars().filter(|c| !c.is_whitespace() && !"_-\"\u{feff}".contains(*c)).flat_map(char::to_lowercase).collect()
}

/// `Total XP`, `total_xp` and `totalXp` all have the words `total` and `xp`.
pub fn words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let runs =
        letters.chunk_by(|a, b| a.is_alphabetic() && b.is_alphabetic() && !(a.is_lowercase() && b.is_uppercase()));
    runs.map(|run| run.iter().collect::<String>().to_lowercase()).collect()
}
