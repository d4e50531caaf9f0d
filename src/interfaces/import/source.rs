//! An input that can be read twice, and the form that it has.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read, Seek},
    os::unix::fs::FileExt,
    path::Path,
};

use anyhow::{Context, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use indicatif::ProgressBar;

use super::workbook;

const BUFFER_BYTES: usize = 64 << 10;
/// Keeps a quote that is never closed from reading the rest of a file into memory.
pub const MAX_ROW_BYTES: u64 = 4 << 20;
const ZIP: &[u8; 4] = b"PK\x03\x04";
const OLE: &[u8; 4] = b"\xd0\xcf\x11\xe0";

/// What a file does not say about itself.
#[derive(Clone, Default)]
pub struct Layout {
    /// The columns of a table that has no header.
    pub columns: Option<Vec<String>>,
    pub sheet: Option<String>,
    /// Where the records are in a JSON document.
    pub records: Option<String>,
    /// The mark that groups digits.
    pub thousands: Option<char>,
}

pub enum Form {
    /// JSON values one after another.
    Objects,
    /// One JSON value with the records inside.
    Document,
    /// With its first bytes.
    Table(Vec<u8>),
}

pub struct Source {
    pub name: String,
    file: File,
    /// Its length when opened, so that both passes read the same rows of a file that is growing.
    pub bytes: u64,
    pub is_sheet: bool,
}

impl Source {
    pub fn open(path: &Path, layout: &Layout) -> anyhow::Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "standard input".to_owned() } else { path.display().to_string() };
        let open = || {
            let file = match is_stdin {
                true => spool(io::stdin()),
                false if path.is_file() => File::open(path),
                false => spool(File::open(path)?),
            }?;
            let mut signature = [0; 4];
            file.read_at(&mut signature, 0)?;
            ensure!(&signature != OLE, "it is an .xls workbook, or has a password; save it as .xlsx or CSV");
            if &signature == ZIP {
                let decimal_mark = if layout.thousands == Some('.') { ',' } else { '.' };
                return Ok((workbook::sheet_as_csv(file, layout.sheet.as_deref(), decimal_mark)?, true));
            }
            ensure!(layout.sheet.is_none(), "--sheet: it is no .xlsx workbook");
            Ok((file, false))
        };
        let (file, is_sheet) = open().with_context(|| format!("cannot read {name}"))?;
        Ok(Self { name, bytes: file.metadata()?.len(), file, is_sheet })
    }

    /// The form, and the text from its start.
    pub fn read(&self, layout: &Layout, progress: &ProgressBar) -> anyhow::Result<(Form, impl Read + use<'_>)> {
        let (mut text, mut start) = (self.text(progress)?, Vec::new());
        text.by_ref().take(BUFFER_BYTES as u64).read_to_end(&mut start)?;
        let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace());
        let form = match (marks.next(), marks.next()) {
            (None, _) => bail!("it is empty"),
            _ if start.starts_with(ZIP) => bail!("it is a compressed workbook or archive; unpack it"),
            _ if start.starts_with(b"\x1f\x8b") => {
                bail!("it is compressed; unpack it, or give it a name that ends in .gz")
            }
            _ if layout.records.is_some() => Form::Document,
            _ if self.is_sheet || layout.columns.is_some() => Form::Table(start.clone()),
            (Some(b'['), Some(b'{' | b']')) => Form::Document,
            (Some(b'{'), _) => Form::Objects,
            _ => Form::Table(start.clone()),
        };
        Ok((form, Cursor::new(start).chain(text)))
    }

    fn text(&self, progress: &ProgressBar) -> io::Result<impl BufRead + use<'_>> {
        (&self.file).rewind()?;
        let bytes = progress.wrap_read((&self.file).take(self.bytes));
        let bytes: Box<dyn Read> = if self.name.to_lowercase().ends_with(".gz") && !self.is_sheet {
            Box::new(MultiGzDecoder::new(bytes))
        } else {
            Box::new(bytes)
        };
        Ok(BufReader::with_capacity(
            BUFFER_BYTES,
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes),
        ))
    }

    /// Names the line of the first character from `offset` on that is not blank, as an editor numbers it, or a
    /// sheet's row. This ends any reading that is under way.
    pub fn line_at(&self, offset: u64) -> String {
        let (mut line, mut previous, mut in_cell) = (1_u64, 0, false);
        let text = self.text(&ProgressBar::hidden()).into_iter().flat_map(Read::bytes).map_while(Result::ok);
        for (byte, _) in text.zip(0..).take_while(|(byte, place)| *place < offset || b" \r\n".contains(byte)) {
            in_cell ^= self.is_sheet && byte == b'"';
            line += u64::from(!in_cell && (byte == b'\r' || byte == b'\n' && previous != b'\r'));
            previous = byte;
        }
        format!("{} {line}", if self.is_sheet { "row" } else { "line" })
    }
}

/// Copies a pipe to a temporary file.
fn spool(mut pipe: impl Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut pipe, &mut file)?;
    Ok(file)
}
