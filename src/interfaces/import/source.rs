//! An input that can be read twice.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
    path::Path,
};

use anyhow::Context;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use indicatif::ProgressBar;

const BUFFER_BYTES: usize = 64 << 10;
/// Keeps a quote that is never closed from reading the rest of a file into memory.
pub const MAX_ROW_BYTES: u64 = 4 << 20;

pub struct Source {
    pub name: String,
    file: File,
    /// Its length when opened, so that both passes read the same rows of a file that is growing.
    pub bytes: u64,
}

impl Source {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "standard input".to_owned() } else { path.display().to_string() };
        let open = || match is_stdin {
            true => spool(io::stdin()),
            false if path.is_file() => File::open(path),
            false => spool(File::open(path)?),
        };
        let file = open().with_context(|| format!("cannot read {name}"))?;
        Ok(Self { name, bytes: file.metadata()?.len(), file })
    }

    /// The text from its start.
    pub fn text(&self, progress: &ProgressBar) -> io::Result<impl BufRead + use<'_>> {
        (&self.file).rewind()?;
        let bytes = progress.wrap_read((&self.file).take(self.bytes));
        let bytes: Box<dyn Read> = if self.name.to_lowercase().ends_with(".gz") {
            Box::new(MultiGzDecoder::new(bytes))
        } else {
            Box::new(bytes)
        };
        Ok(BufReader::with_capacity(
            BUFFER_BYTES,
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes),
        ))
    }

    /// Names the line of the first character from `offset` on that is not blank, as an editor numbers it.
    /// This ends any reading that is under way.
    pub fn line_at(&self, offset: u64) -> String {
        let (mut line, mut previous) = (1_u64, 0);
        let text = self.text(&ProgressBar::hidden()).into_iter().flat_map(Read::bytes).map_while(Result::ok);
        for (byte, _) in text.zip(0..).take_while(|(byte, place)| *place < offset || b" \r\n".contains(byte)) {
            line += u64::from(byte == b'\r' || byte == b'\n' && previous != b'\r');
            previous = byte;
        }
        format!("line {line}")
    }
}

/// Copies a pipe to a temporary file.
fn spool(mut pipe: impl Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut pipe, &mut file)?;
    Ok(file)
}
