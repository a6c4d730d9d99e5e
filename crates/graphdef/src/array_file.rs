//! Arrays from `.npy`, `.npz` and `.safetensors` files.

use std::fs::File;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use graphdef_graph::nearest_names;
use graphdef_tensor::files::{self, Contents, entry_name};

use crate::{Array, Error, Format, OpenError, Result};

/// A mapped `.npy`, `.npz` or `.safetensors` file. Its arrays borrow from it where they can.
#[derive(Debug)]
pub struct ArrayFile {
    path: PathBuf,
    bytes: Bytes,
}

impl ArrayFile {
    /// Maps the file. Its content is looked at only when an array is asked for.
    pub fn open(path: impl AsRef<Path>) -> Result<ArrayFile> {
        let path = path.as_ref().to_owned();
        match File::open(&path).map_err(OpenError::from).and_then(graphdef_io::file_bytes) {
            Ok(bytes) => Ok(ArrayFile { path, bytes }),
            Err(error) => Err(Error::Open { file: path.to_string_lossy().into(), error }),
        }
    }

    /// All its arrays.
    pub fn contents(&self) -> Result<Contents<'_>> {
        files::read(&self.bytes).map_err(|error| Error::ArrayFile { file: self.name(), error })
    }

    /// The array for the tensor `name`: the one of that name, else the file's only one.
    pub fn array(&self, name: &str) -> Result<Array<'_>> {
        let mut arrays = match self.contents()? {
            Contents::One(array) => return Ok(array),
            Contents::Named(arrays) => arrays,
        };
        let wanted = entry_name(name);
        let position = arrays.iter().position(|(own, _)| *own == wanted);
        let Some(position) = position.or((arrays.len() == 1).then_some(0)) else {
            let nearest = nearest_names(name, arrays.iter().map(|(own, _)| own.as_str()));
            let nearest = nearest.into_iter().map(str::to_owned).collect();
            return Err(Error::NoSuchArray { file: self.name(), name: name.into(), nearest });
        };
        Ok(arrays.swap_remove(position).1)
    }

    /// The whole file as one string, unless it is named like a file of arrays.
    pub(crate) fn as_string(&self) -> Option<Array<'static>> {
        Format::of_path(&self.path).is_none().then(|| Array::string(&self.bytes))
    }

    fn name(&self) -> String {
        self.path.to_string_lossy().into()
    }
}
