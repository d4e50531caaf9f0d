//! What `verify` reports.

use std::fmt;

use sqlx::FromRow;

/// Something that is stored otherwise than the ledger, or the rest of what is stored, says.
#[derive(FromRow)]
pub struct Difference {
    pub period: String,
    /// `None` if it is about no one user.
    pub user_id: Option<String>,
    pub what: String,
    pub stored: Option<String>,
    pub expected: Option<String>,
    /// Whether only a backup knows what a period that is final, or in review, had.
    #[sqlx(default)]
    pub is_lost: bool,
}

impl Difference {
    pub(super) fn new(
        period: &str,
        user_id: Option<&str>,
        what: &str,
        [stored, expected]: [Option<String>; 2],
    ) -> Self {
        let (period, user_id, what) = (period.to_owned(), user_id.map(str::to_owned), what.to_owned());
        Self { period, user_id, what, stored, expected, is_lost: false }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [stored, expected] = [&self.stored, &self.expected].map(|value| value.as_deref().unwrap_or("none"));
        let user = self.user_id.as_ref().map(|user_id| format!(" user {user_id:?}")).unwrap_or_default();
        write!(f, "{}{user}: {}: stored {stored}, expected {expected}", self.period, self.what)
    }
}
