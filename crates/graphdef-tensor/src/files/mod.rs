//! Arrays in `.npy`, `.npz` and `.safetensors` files. Nothing is ever unpickled.
//!
//! ```
//! use graphdef_tensor::Array;
//! use graphdef_tensor::files::{self, Contents, Format};
//!
//! let arrays = [("dense/bias".to_owned(), Array::vector(vec![1f32, 2.0]))];
//! let mut file = Vec::new();
//! files::write_all(Format::Npz, &arrays, &mut file)?;
//! assert_eq!(files::read(&file)?, Contents::Named(arrays.into()));
//! # Ok::<(), files::FileError>(())
//! ```

mod names;
mod npy;
mod npz;
mod safe;

use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, Write};
use std::path::Path;
use std::str::FromStr;

use graphdef_proto::{DataType, Printable};

pub use names::entry_name;

use crate::{Array, Dims};

/// A kind of array file. It parses from, and displays as, its extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One array, without a name.
    Npy,
    /// NumPy's archive of named arrays.
    Npz,
    /// Hugging Face's format for named arrays.
    Safetensors,
}

/// What a file holds. The arrays borrow it unless they are compressed, strings or laid out otherwise.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents<'a> {
    /// The array of a `.npy` file, which has no name.
    One(Array<'a>),
    /// In the order of the file.
    Named(Vec<(String, Array<'a>)>),
}

/// What must be known of an array before any is written.
#[derive(Clone, Debug)]
pub struct Heading<'n> {
    /// It is written as [`entry_name`] gives it.
    pub name: &'n str,
    /// The type of its elements.
    pub dtype: DataType,
    /// Its sizes.
    pub dims: Dims,
}

/// Why a format cannot hold an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Obstacle {
    #[error(".{0} has no type for {1}")]
    Type(Format, DataType),
    #[error("NumPy would drop the zero byte at the end of one of its strings")]
    EndsInZero,
    #[error("padded to one length, as NumPy needs, its strings would take over 1 GiB")]
    Padding,
}

/// Why a file cannot be read or written. No message names the file: the caller knows it best.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum FileError {
    #[error("this is no .npy, .npz or .safetensors file")]
    Unknown,
    #[error("this .{0} file is damaged or cut short: {1}")]
    Damaged(Format, String),
    #[error(
        "it holds pickled objects, which are never loaded; save numbers, or strings of dtype S or U"
    )]
    Pickled,
    #[error("its type '{}' is none of TensorFlow's", Printable(.0))]
    Type(String),
    #[error("it unpacks to more than {} GiB", graphdef_proto::limits::INPUT_BYTES >> 30)]
    TooLarge,
    #[error("two arrays are named '{}'", Printable(.0))]
    Duplicate(String),
    #[error("a .npy file holds one array, and there are {0}")]
    NotOne(usize),
    #[error(transparent)]
    Obstacle(#[from] Obstacle),
    #[error("'{}': {error}", Printable(.name))]
    InArray { name: String, error: Box<FileError> },
    #[error("{0}")]
    Io(#[from] io::Error),
}

impl FileError {
    fn in_array(self, name: &str) -> FileError {
        match self {
            FileError::Io(_) => self,
            _ => FileError::InArray { name: name.into(), error: self.into() },
        }
    }
}

impl Format {
    const ALL: [Format; 3] = [Format::Npy, Format::Npz, Format::Safetensors];

    /// By the extension.
    pub fn of_path(path: &Path) -> Option<Format> {
        path.extension()?.to_str()?.parse().ok()
    }

    /// Whether it has a type for such elements. Strings may still meet [`Format::admit`]'s refusal.
    pub fn admit_type(self, dtype: DataType) -> Result<(), Obstacle> {
        let has_type = match self {
            Format::Safetensors => safe::type_for(dtype).is_some(),
            _ => dtype == DataType::STRING || dtype.width().is_some(),
        };
        has_type.then_some(()).ok_or(Obstacle::Type(self, dtype))
    }

    /// Whether it can hold the array without loss.
    pub fn admit(self, array: &Array) -> Result<(), Obstacle> {
        self.admit_type(array.dtype())?;
        npy::element_width(array).map(drop)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Format::Npy => "npy",
            Format::Npz => "npz",
            Format::Safetensors => "safetensors",
        })
    }
}

impl FromStr for Format {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Format, Self::Err> {
        let is_named = |format: &Format| format.to_string().eq_ignore_ascii_case(text);
        Format::ALL.into_iter().find(is_named).ok_or("the formats are npy, npz and safetensors")
    }
}

/// Reads a file of any of the formats, told by its content.
pub fn read(file: &[u8]) -> Result<Contents<'_>, FileError> {
    let arrays = match file {
        _ if file.starts_with(npy::MAGIC) => return npy::read(file).map(Contents::One),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => npz::read(file)?,
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => safe::read(file)?,
        [0x80, 2..=5, ..] => return Err(FileError::Pickled),
        _ => return Err(FileError::Unknown),
    };
    Ok(Contents::Named(arrays))
}

/// Writes the arrays that `headings` describe, asking `value` for one at a time by its position.
pub fn write<'a, E: From<FileError>>(
    format: Format,
    headings: &[Heading],
    mut value: impl FnMut(usize) -> Result<Array<'a>, E>,
    out: &mut dyn Write,
) -> Result<(), E> {
    let mut names = BTreeSet::new();
    for Heading { name, dtype, .. } in headings {
        format.admit_type(*dtype).map_err(|obstacle| FileError::from(obstacle).in_array(name))?;
        if !names.insert(entry_name(name)) {
            return Err(FileError::Duplicate((*name).into()).into());
        }
    }
    match (format, headings) {
        (Format::Npy, [_]) => Ok(npy::write(&value(0)?, out)?),
        (Format::Npy, _) => Err(FileError::NotOne(headings.len()).into()),
        (Format::Npz, _) => npz::write(headings, value, out),
        (Format::Safetensors, _) => safe::write(headings, value, out),
    }
}

/// [`write()`], for arrays that are all at hand. Nothing is written unless the format admits each.
pub fn write_all(
    format: Format,
    arrays: &[(String, Array)],
    out: &mut dyn Write,
) -> Result<(), FileError> {
    let mut headings = Vec::new();
    for (name, array) in arrays {
        format.admit(array).map_err(|obstacle| FileError::from(obstacle).in_array(name))?;
        headings.push(Heading { name, dtype: array.dtype(), dims: array.dims().into() });
    }
    write(format, &headings, |position| Ok(arrays[position].1.clone()), out)
}

/// Writes the elements in row order, with strings padded to `width`. A repeated element is not
/// expanded in memory.
fn write_elements(array: &Array, width: usize, out: &mut dyn Write) -> io::Result<()> {
    const BLOCK_BYTES: usize = 64 << 10;
    if let Some(element) = array.repeated() {
        let mut one = Vec::new();
        write_elements(element, width, &mut one)?;
        let per_block = BLOCK_BYTES.div_ceil(width);
        let block = one.repeat(per_block.min(array.len()));
        let mut starts = (0..array.len()).step_by(per_block);
        return starts
            .try_for_each(|at| out.write_all(&block[..width * per_block.min(array.len() - at)]));
    }
    let Some(strings) = array.strings() else { return out.write_all(array.bytes()) };
    let mut padded = Vec::new();
    strings.iter().try_for_each(|text| {
        padded.clear();
        padded.extend_from_slice(text);
        padded.resize(width, 0);
        out.write_all(&padded)
    })
}
