//! A zip archive of `.npy` files.

use std::io::{self, Cursor, Read, Write};

use graphdef_proto::limits;
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::{FileError, Format, Heading, entry_name, npy};
use crate::Array;

/// From this size on an entry has the fields of zip64, which leaves room for its header.
const LARGE_BYTES: usize = 1 << 31;

fn damaged(error: impl ToString) -> FileError {
    FileError::Damaged(Format::Npz, error.to_string())
}

pub(super) fn read(file: &[u8]) -> Result<Vec<(String, Array<'_>)>, FileError> {
    let mut archive = ZipArchive::new(Cursor::new(file)).map_err(damaged)?;
    let (mut arrays, mut room) = (Vec::new(), limits::INPUT_BYTES);
    for position in 0..archive.len() {
        let mut entry = archive.by_index(position).map_err(damaged)?;
        let name = entry.name().map_err(damaged)?.into_owned();
        // Reading an entry to its end verifies its checksum.
        let array = if entry.compression() == CompressionMethod::Stored {
            let length = io::copy(&mut entry, &mut io::sink()).map_err(damaged)?;
            let stored =
                entry.data_start().and_then(|at| file.get(at as usize..)?.get(..length as usize));
            npy::read(stored.unwrap_or_default())
        } else {
            let mut unpacked = Vec::new();
            entry.take(room + 1).read_to_end(&mut unpacked).map_err(damaged)?;
            room = room.checked_sub(unpacked.len() as u64).ok_or(FileError::TooLarge)?;
            npy::read(&unpacked).map(Array::into_owned)
        };
        let name = name.strip_suffix(".npy").unwrap_or(&name);
        arrays.push((name.to_owned(), array.map_err(|error| error.in_array(name))?));
    }
    Ok(arrays)
}

pub(super) fn write<'a, E: From<FileError>>(
    headings: &[Heading],
    mut value: impl FnMut(usize) -> Result<Array<'a>, E>,
    out: &mut dyn Write,
) -> Result<(), E> {
    let failed = |error: ZipError| match error {
        ZipError::Io(error) => FileError::Io(error),
        other => FileError::Io(other.into()),
    };
    // Dropping the writer would finish the archive, and pass off a part as the whole.
    let mut archive = std::mem::ManuallyDrop::new(ZipWriter::new_stream(out));
    for (position, Heading { name, .. }) in headings.iter().enumerate() {
        let array = value(position)?;
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .large_file(array.byte_size() >= LARGE_BYTES);
        archive.start_file(format!("{}.npy", entry_name(name)), options).map_err(failed)?;
        npy::write(&array, &mut *archive).map_err(|error| error.in_array(name))?;
    }
    std::mem::ManuallyDrop::into_inner(archive).finish().map_err(failed)?;
    Ok(())
}
