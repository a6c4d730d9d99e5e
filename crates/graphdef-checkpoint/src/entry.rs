//! What a checkpoint says about a tensor, without its data.

use std::sync::atomic::AtomicBool;

use graphdef_proto::types::TensorShapeProto;
use graphdef_proto::{DataType, Shape};
use graphdef_tensor::{Dims, byte_size};

use crate::slice::Extent;
use crate::{Fault, Slice};

/// One tensor of a checkpoint. A partitioned variable is one tensor.
#[derive(Debug)]
pub struct Entry {
    pub(crate) key: String,
    pub(crate) dtype: DataType,
    pub(crate) dims: Dims,
    pub(crate) pieces: Vec<Piece>,
}

/// A whole tensor, or one slice of a partitioned one.
#[derive(Debug)]
pub(crate) struct Piece {
    pub slice: Slice,
    pub shard: usize,
    pub place: Place,
}

#[derive(Debug)]
pub(crate) enum Place {
    /// Bytes of a data file.
    Data { offset: u64, size: u64, sum: u32, is_verified: AtomicBool },
    /// The row that these name, in version 1.
    Row(Vec<Extent>),
}

impl Entry {
    /// Its name in the checkpoint, which need not be that of a node.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The type of its elements.
    pub fn dtype(&self) -> DataType {
        self.dtype
    }

    /// The dimensions of the whole tensor.
    pub fn dims(&self) -> &[usize] {
        &self.dims
    }

    /// [`Entry::dims`] as a shape.
    pub fn shape(&self) -> Shape {
        Shape::of_sizes(&self.dims)
    }

    /// The size of its elements. For strings it is what the data files spend on them, and `None` in
    /// version 1, whose list does not say.
    pub fn bytes(&self) -> Option<u64> {
        if self.dtype.width().is_some() {
            return byte_size(self.dtype, &self.dims).map(|size| size as u64);
        }
        self.pieces.iter().try_fold(0u64, |total, piece| match piece.place {
            Place::Data { size, .. } => total.checked_add(size),
            Place::Row(_) => None,
        })
    }

    pub(crate) fn new(
        key: String,
        dtype: i32,
        shape: Option<&TensorShapeProto>,
    ) -> Result<Entry, Fault> {
        let dtype = DataType(dtype);
        let sizes = shape.into_iter().flat_map(|shape| &shape.dim);
        let dims = sizes.map(|dim| dim.size.try_into().ok()).collect::<Option<Dims>>();
        let dims = dims.filter(|dims| byte_size(dtype, dims).is_some());
        let dims = dims.ok_or(Fault::Damaged("an entry has a shape that no tensor can have"))?;
        Ok(Entry { key, dtype, dims, pieces: Vec::new() })
    }
}
