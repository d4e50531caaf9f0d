//! The flags of commands that read tables.

use std::path::PathBuf;

use clap::Args;
use serde_json::value::RawValue;

use crate::{
    interfaces::import::{Layout, List, Members},
    rules::Fault,
};

#[derive(Args)]
pub struct TableFlags {
    /// The columns of a file without a header, like user_id,amount
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    columns: Option<Vec<String>>,
    /// The sheet of an .xlsx workbook, if several have rows
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
}

impl TableFlags {
    pub fn layout(self) -> Layout {
        Layout { columns: self.columns, sheet: self.sheet, ..Layout::default() }
    }

    /// Checks each item of a file that says one thing for each of many users.
    pub async fn open_list(
        self,
        file: PathBuf,
        members: Members,
        check: impl Fn(&RawValue) -> Result<(), Vec<Fault>> + Send + 'static,
    ) -> anyhow::Result<List> {
        let list = List::check((file, self.layout()), members, check).await?;
        if !list.unused_columns.is_empty() {
            eprintln!("note: passing over the columns {:?}", list.unused_columns);
        }
        Ok(list)
    }
}
