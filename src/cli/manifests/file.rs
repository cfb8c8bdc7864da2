//! Finds the files, and turns their bytes into text.

use std::cell::OnceCell;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

pub const MAX_BYTES: u64 = 64 << 20;

pub struct File {
    pub name: String,
    /// Lines end in `\n`, however they did on disk.
    pub text: String,
    line_starts: OnceCell<Vec<usize>>,
}

#[derive(Debug)]
pub struct UnreadableFile {
    pub file: String,
    /// Line and column, from 1.
    pub position: Option<(usize, usize)>,
    pub cause: String,
}

impl fmt::Display for UnreadableFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position {
            Some((line, column)) => write!(f, "{}:{line}:{column}: {}", self.file, self.cause),
            None => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}

/// The path itself, or all that may hold manifests below it. `open` tells why a folder could not be searched.
pub fn find(path: &Path) -> Vec<PathBuf> {
    let entries = Some(path).filter(|path| *path != "-").and_then(|path| list(path).ok());
    let Some(entries) = entries else { return vec![path.into()] };
    let mut paths: Vec<_> = entries.iter().filter(|entry| may_hold_manifests(entry)).map(fs::DirEntry::path).collect();
    paths.sort();
    paths.iter().flat_map(|path| find(path)).collect()
}

fn list(folder: &Path) -> io::Result<Vec<fs::DirEntry>> {
    fs::read_dir(folder)?.collect()
}

pub fn name_of(path: &Path) -> String {
    path.display().to_string().replace(char::is_control, "?")
}

pub fn open(path: &Path) -> Result<File, UnreadableFile> {
    let name = name_of(path);
    if name == "-" {
        return File::read("<stdin>", io::stdin());
    }
    let failed = |error: io::Error| UnreadableFile { file: name.clone(), position: None, cause: error.to_string() };
    File::read(&name, fs::File::open(path).map_err(failed)?)
}

/// Links to folders are not followed, since they can form a loop.
fn may_hold_manifests(entry: &fs::DirEntry) -> bool {
    let path = entry.path();
    let has_extension =
        path.extension().is_some_and(|end| ["yaml", "yml", "json"].iter().any(|known| end.eq_ignore_ascii_case(known)));
    !entry.file_name().as_encoded_bytes().starts_with(b".")
        && (entry.file_type().is_ok_and(|kind| kind.is_dir()) || (has_extension && path.is_file()))
}

impl File {
    pub fn read(name: &str, source: impl Read) -> Result<Self, UnreadableFile> {
        let failed = |position, cause| UnreadableFile { file: name.into(), position, cause };
        let mut bytes = Vec::new();
        source.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|error| failed(None, error.to_string()))?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(failed(None, format!("it is larger than the limit of {} MiB; split it", MAX_BYTES >> 20)));
        }
        let text = decode(bytes).map_err(|line| {
            failed(Some((line, 1)), "this is neither UTF-8 nor UTF-16; save the file as UTF-8".into())
        })?;
        // Files that were joined with `cat` have a byte-order mark each.
        let text =
            text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n");
        Ok(Self { name: name.into(), text, line_starts: OnceCell::new() })
    }

    /// How many steps of their paths two files have in common.
    pub fn closeness(&self, other: &Self) -> usize {
        Path::new(&self.name).iter().zip(Path::new(&other.name)).take_while(|(own, other)| own == other).count()
    }

    /// The number of the line that holds this byte, from 1, and the line's bytes.
    pub fn line_at(&self, offset: usize) -> (usize, Range<usize>) {
        let starts = self.line_starts.get_or_init(|| self.text.match_indices('\n').map(|(end, _)| end + 1).collect());
        let before = starts.partition_point(|start| *start <= offset);
        let start = before.checked_sub(1).and_then(|index| starts.get(index)).copied().unwrap_or(0);
        (before + 1, start..starts.get(before).map_or(self.text.len(), |next| next - 1))
    }

    /// Line and column, from 1. Far into a very long line the column counts bytes, which takes no time.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let (number, line) = self.line_at(offset);
        let before = self.text.get(line.start..offset).filter(|before| before.len() < 1000);
        (number, 1 + before.map_or(offset - line.start, |before| before.chars().count()))
    }

    pub fn unreadable(&self, offset: usize, cause: impl Into<String>) -> UnreadableFile {
        UnreadableFile { file: self.name.clone(), position: Some(self.position(offset)), cause: cause.into() }
    }
}

/// PowerShell writes UTF-16, which kubectl reads. The error is the number of the first bad line.
fn decode(bytes: Vec<u8>) -> Result<String, usize> {
    let unit: fn([u8; 2]) -> u16 = match bytes.as_slice() {
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => u16::from_be_bytes,
        _ => {
            return String::from_utf8(bytes).map_err(|error| {
                1 + error
                    .as_bytes()
                    .iter()
                    .take(error.utf8_error().valid_up_to())
                    .filter(|byte| **byte == b'\n')
                    .count()
            });
        }
    };
    char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit)).collect::<Result<_, _>>().map_err(|_| 1)
}
