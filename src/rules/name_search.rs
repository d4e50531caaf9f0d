//! Which names a typed text finds. It is done here, so that the database's locale does not matter.

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// What Unicode does not take apart, and what is typed for it.
const PLAIN_FORMS: [(char, &str); 6] = [('ø', "o"), ('ł', "l"), ('đ', "d"), ('æ', "ae"), ('œ', "oe"), ('’', "'")];

pub struct NameSearch(Vec<String>);

impl NameSearch {
    pub fn new(text: &str) -> Self {
        Self(fold(text).split_whitespace().map(str::to_owned).collect())
    }

    /// Whether each word of the text starts a word of the name.
    pub fn finds(&self, name: &str) -> bool {
        let whole = fold(name);
        let starts_a_word = |typed: &String| word_starts(name).any(|at| fold(&name[at..]).starts_with(typed));
        !self.0.is_empty() && self.0.iter().all(|typed| whole.contains(typed) && starts_a_word(typed))
    }
}

/// Without case, accents or width. The way through upper case makes `ß` into `ss`, and `ς` into `σ`.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let letters = text.nfkd().filter(|c| !is_combining_mark(*c)).flat_map(char::to_uppercase);
    let folded = String::from_iter(letters.flat_map(char::to_lowercase));
    PLAIN_FORMS.iter().fold(folded, |text, (letter, plain)| text.replace(*letter, plain))
}

/// `NightOwl` has two words. Scripts without case often have no spaces either, so there each letter may start one.
fn word_starts(name: &str) -> impl Iterator<Item = usize> {
    let letters = name.char_indices().filter(|(_, c)| !is_combining_mark(*c));
    let is_cased = |c: char| c.is_lowercase() || c.is_uppercase();
    let goes_on = move |before: char, c: char| {
        is_cased(before) && is_cased(c) && !(before.is_lowercase() && c.is_uppercase())
            || before.is_numeric() && c.is_numeric()
    };
    let befores = [' '].into_iter().chain(letters.clone().map(|(_, c)| c));
    letters.zip(befores).filter(move |((_, c), before)| !goes_on(*before, *c)).map(|((at, _), _)| at)
}
