//! An input that can be read twice.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Seek},
    path::Path,
};

use anyhow::Context;
use encoding_rs_io::DecodeReaderBytesBuilder;

const BUFFER_BYTES: usize = 64 << 10;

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

    /// The text from its start. `watch` wraps the raw bytes, to show progress.
    pub fn text<'a, R: io::Read + 'a>(
        &'a self,
        watch: impl FnOnce(io::Take<&'a File>) -> R,
    ) -> io::Result<impl BufRead + 'a> {
        (&self.file).rewind()?;
        let bytes = watch(io::Read::take(&self.file, self.bytes));
        Ok(BufReader::with_capacity(
            BUFFER_BYTES,
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes),
        ))
    }
}

/// Copies a pipe to a temporary file.
fn spool(mut pipe: impl io::Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut pipe, &mut file)?;
    Ok(file)
}
