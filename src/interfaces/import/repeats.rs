//! Counts repeats among any number of keys, by sorting them into files first.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write},
};

use md5::{Digest, Md5};

/// One file's distinct keys are in memory at a time: about 30 MB for 100 million in all.
const FILES: usize = 128;

pub type Key = [u8; 16];

/// A key for some texts, none of which holds a control character.
pub fn key(parts: &[&str]) -> Key {
    parts.iter().fold(Md5::new(), |hash, part| hash.chain_update(part).chain_update([0])).finalize().into()
}

pub struct Repeats(Vec<BufWriter<File>>);

impl Repeats {
    pub fn new() -> io::Result<Self> {
        (0..FILES).map(|_| tempfile::tempfile().map(BufWriter::new)).collect::<io::Result<_>>().map(Self)
    }

    pub fn add(&mut self, key: Key, tag: u64) -> io::Result<()> {
        let file = &mut self.0[usize::from(key[0]) % FILES];
        file.write_all(&key)?;
        file.write_all(&tag.to_le_bytes())
    }

    /// Calls `each` with every tag, and how often its key had been added before it.
    pub fn count(self, mut each: impl FnMut(u64, u32) -> io::Result<()>) -> io::Result<()> {
        let mut seen: HashMap<Key, u32> = HashMap::new();
        for file in self.0 {
            seen.clear();
            read(file, |key, tag| {
                let before = seen.entry(key).or_default();
                *before += 1;
                each(tag, *before - 1)
            })?;
        }
        Ok(())
    }

    /// Calls `each` with every key, and the sum of its tags as signed numbers.
    pub fn sum(self, mut each: impl FnMut(Key, i128)) -> io::Result<()> {
        let mut totals: HashMap<Key, i128> = HashMap::new();
        for file in self.0 {
            read(file, |key, tag| {
                *totals.entry(key).or_default() += i128::from(tag.cast_signed());
                Ok(())
            })?;
            totals.drain().for_each(|(key, total)| each(key, total));
        }
        Ok(())
    }
}

fn read(file: BufWriter<File>, mut each: impl FnMut(Key, u64) -> io::Result<()>) -> io::Result<()> {
    let mut file = BufReader::new(file.into_inner()?);
    file.rewind()?;
    while !file.fill_buf()?.is_empty() {
        let (mut key, mut tag) = ([0; 16], [0; 8]);
        file.read_exact(&mut key)?;
        file.read_exact(&mut tag)?;
        each(key, u64::from_le_bytes(tag))?;
    }
    Ok(())
}
