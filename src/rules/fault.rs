use std::fmt;

use serde::Serialize;
use utoipa::ToSchema;

/// One thing wrong with some input.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Fault {
    /// The event's position in the request, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<usize>,
    /// The field or parameter; empty when the value as a whole is wrong.
    pub field: String,
    /// The cause.
    pub detail: String,
}

impl Fault {
    pub fn new(field: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { index: None, field: shorten(field.into(), 200), detail: shorten(detail.into(), 600) }
    }

    /// Several faults on one line.
    pub fn join(faults: &[Self]) -> String {
        faults.iter().map(Self::to_string).collect::<Vec<_>>().join("; ")
    }

    pub fn at(self, index: usize) -> Self {
        Self { index: Some(index), ..self }
    }

    pub fn within(self, parent: &str) -> Self {
        let field = format!("{parent}.{}", self.field).trim_end_matches('.').to_owned();
        Self { field, ..self }
    }
}

/// Either text may quote the input, however large that is. The cause is at its start or at its end.
fn shorten(text: String, bytes: usize) -> String {
    if text.len() <= bytes {
        return text;
    }
    let (head, tail) = (text.floor_char_boundary(bytes / 2), text.ceil_char_boundary(text.len() - bytes / 2));
    format!("{}…{}", &text[..head], &text[tail..])
}

impl<E: fmt::Display> From<serde_path_to_error::Error<E>> for Fault {
    fn from(error: serde_path_to_error::Error<E>) -> Self {
        let path = error.path().to_string();
        Self::new(if path == "." { "" } else { &path }, error.inner().to_string())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(index) = self.index {
            write!(f, "event {index}: ")?;
        }
        if !self.field.is_empty() {
            write!(f, "{}: ", self.field)?;
        }
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Fault {}
