mod comparisons;
mod cursors;
mod reminders;
mod standings;
mod users;

use super::*;
