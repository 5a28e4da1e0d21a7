//! Reads files of YAML documents within fixed limits, and says where a fault is.

mod size;

use std::{
    fmt,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;
use serde_saphyr::{MessageFormatter, Spanned, UserMessageFormatter};

use self::size::{Excess, MAX_BYTES, NodeLimits, first_excess};

const MAX_DEPTH: usize = 64;
/// This and the next hold for each document.
const MAX_ALIASES: usize = 50_000;
const MAX_ANCHORED_EVENTS: usize = 500_000;

/// A fault in a file. It quotes no line, since the file may hold credentials.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub struct FileError {
    pub path: PathBuf,
    pub line: Option<u64>,
    pub problem: String,
}

impl FileError {
    pub fn new(path: &Path, line: Option<u64>, problem: impl fmt::Display) -> Self {
        Self { path: path.into(), line, problem: problem.to_string() }
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.path.display(), self.problem),
            None => write!(f, "{}: {}", self.path.display(), self.problem),
        }
    }
}

/// A document and the line that it starts on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document<T> {
    pub line: u64,
    pub value: T,
}

impl<T> From<Spanned<T>> for Document<T> {
    fn from(spanned: Spanned<T>) -> Self {
        Self { line: spanned.referenced.line(), value: spanned.value }
    }
}

/// The documents of a file, without the empty ones.
pub fn read_documents<T: DeserializeOwned>(path: &Path) -> Result<Vec<Document<T>>, FileError> {
    read_within(path, NodeLimits::KEPT_WHOLE)
}

/// [`read_documents`] for a `T` that keeps little of each object, so that the file may hold more.
pub(crate) fn read_reduced<T: DeserializeOwned>(
    path: &Path,
) -> Result<Vec<Document<T>>, FileError> {
    read_within(path, NodeLimits::REDUCED)
}

fn read_within<T: DeserializeOwned>(
    path: &Path,
    nodes: NodeLimits,
) -> Result<Vec<Document<T>>, FileError> {
    let text = read_text(path)?;
    if let Some((line, excess)) = first_excess(&text, nodes) {
        return Err(FileError::new(path, Some(line), excess));
    }
    serde_saphyr::read_with_options::<_, Spanned<T>>(&mut text.as_bytes(), options(nodes.file))
        .map(|document| document.map(Document::from))
        .collect::<Result<_, _>>()
        .map_err(|error| {
            let line = error.location().map(|location| location.line());
            let hint = match error {
                serde_saphyr::Error::Unexpected { .. } => {
                    "; check the indentation, and that a plain space follows each key's colon"
                }
                _ => "",
            };
            FileError::new(path, line, UserMessageFormatter.format_message(&error) + hint)
        })
}

fn read_text(path: &Path) -> Result<String, FileError> {
    let file = File::open(path).map_err(|error| FileError::new(path, None, error))?;
    let length = file.metadata().map_err(|error| FileError::new(path, None, error))?.len();
    let mut text = String::with_capacity(length.min(MAX_BYTES as u64 + 1) as usize);
    let decoded = DecodeReaderBytesBuilder::new().bom_override(true).build(file);
    let mut limited = decoded.take(MAX_BYTES as u64 + 1);
    match limited.read_to_string(&mut text) {
        _ if limited.limit() == 0 => Err(FileError::new(path, None, Excess::Bytes)),
        Err(error) => Err(FileError::new(path, None, error)),
        Ok(_) => Ok(text),
    }
}

fn options(max_nodes: usize) -> serde_saphyr::Options {
    serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: max_nodes,
            max_events: 2 * max_nodes,
            max_aliases: MAX_ALIASES,
            max_recorded_anchor_events: MAX_ANCHORED_EVENTS,
            max_merge_keys: MAX_ALIASES,
            max_documents: usize::MAX,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: 2 * max_nodes },
        // `NO` is Norway's geo-code, and `007` a fine set identifier.
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        underscored_numbers_as_strings: true,
        with_snippet: false,
        // Each one kept would take memory that no limit counts.
        emit_comments: false,
    }
}
