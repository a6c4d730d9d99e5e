//! A typed tensor and its storage.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use bytemuck::{NoUninit, checked};
use graphdef_proto::{DataType, Shape, TensorFault, TensorView};
use smallvec::SmallVec;

use crate::{Element, Scalar};

/// The sizes of an array's dimensions.
pub type Dims = SmallVec<[usize; 4]>;

/// An element of a string array. It need not be UTF-8.
pub type Text = Arc<[u8]>;

/// A tensor's value, with its elements in row order. Cloning and reshaping copy no element.
///
/// Two are equal when type, dimensions and bits are, so NaN equals NaN and 0 differs from -0.
#[derive(Clone)]
pub struct Array<'a> {
    dtype: DataType,
    dims: Dims,
    storage: Storage<'a>,
}

#[derive(Clone)]
enum Storage<'a> {
    Borrowed(&'a [u8]),
    Shared(Arc<dyn Buffer>),
    Strings(Arc<Vec<Text>>),
    Repeated(Arc<Repeated>),
}

/// One element that stands for all of them, until a caller asks for the whole run.
struct Repeated {
    element: Array<'static>,
    expanded: OnceLock<Storage<'static>>,
}

/// Keeps a vector of any element type, and so its alignment.
trait Buffer: Send + Sync {
    fn bytes(&self) -> &[u8];
}

impl<T: NoUninit + Send + Sync> Buffer for Vec<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }
}

/// The product of `dims`; `None` if no tensor can have them. The product of those that are not zero
/// fits an `isize` too, so strides never overflow.
pub fn element_count(dims: &[usize]) -> Option<usize> {
    let mut sizes = dims.iter().map(|&size| isize::try_from(size.max(1)).ok());
    let product = sizes.try_fold(1isize, |product, size| product.checked_mul(size?))?;
    let count = if dims.contains(&0) { 0 } else { product as usize };
    (dims.len() <= TensorView::MAX_RANK).then_some(count)
}

/// The memory that an array takes, without the text of its strings; `None` if it overflows.
pub fn byte_size(dtype: DataType, dims: &[usize]) -> Option<usize> {
    element_count(dims)?.checked_mul(dtype.width().unwrap_or(size_of::<Text>()))
}

impl<'a> Array<'a> {
    /// An array of rank 0.
    pub fn scalar<T: Element>(value: T) -> Self {
        Array { dims: Dims::new(), ..Self::vector(vec![value]) }
    }

    /// Takes the elements without a copy. [`Self::reshape`] gives them other dimensions.
    pub fn vector<T: Element>(values: Vec<T>) -> Self {
        let dims = Dims::from_slice(&[values.len()]);
        Array { dtype: T::DTYPE, dims, storage: Storage::Shared(Arc::new(values)) }
    }

    /// A scalar string.
    pub fn string(text: impl AsRef<[u8]>) -> Self {
        Array { dims: Dims::new(), ..Self::string_vector(vec![text.as_ref().into()]) }
    }

    /// A string array of rank 1.
    pub fn string_vector(strings: Vec<Text>) -> Self {
        let dims = Dims::from_slice(&[strings.len()]);
        Array { dtype: DataType::STRING, dims, storage: Storage::Strings(Arc::new(strings)) }
    }

    /// An array of any type but strings, from little-endian elements that need not be aligned.
    pub fn from_bytes(
        dtype: DataType,
        dims: &[usize],
        bytes: impl Into<Cow<'a, [u8]>>,
    ) -> Result<Self, TensorFault> {
        let bytes = bytes.into();
        let width = dtype.width().filter(|_| !dtype.is_ref()).ok_or(TensorFault::Type(dtype))?;
        let needed = element_count(dims).ok_or(TensorFault::Shape)? as u128 * width as u128;
        if needed != bytes.len() as u128 {
            return Err(TensorFault::Length { found: bytes.len() as u64, needed });
        }
        if dtype == DataType::BOOL && bytes.iter().any(|&byte| byte > 1) {
            return Err(TensorFault::Bool);
        }
        let storage = match bytes {
            Cow::Borrowed(bytes) => Storage::Borrowed(bytes),
            Cow::Owned(bytes) => Storage::Shared(Arc::new(bytes)),
        };
        Ok(Array { dtype, dims: dims.into(), storage })
    }

    /// Zeros, or empty strings, as [`Self::repeat`] holds them.
    pub fn zeros(dtype: DataType, dims: &[usize]) -> Result<Self, TensorFault> {
        let zero = match dtype {
            DataType::STRING => Array::string(""),
            _ => Array::from_bytes(dtype, &[], vec![0; dtype.width().unwrap_or(0)])?,
        };
        zero.repeat(dims).ok_or(TensorFault::Shape)
    }

    /// Fills `dims` with this array's only element. The result takes no memory until
    /// [`Self::bytes`], [`Self::values`] or [`Self::strings`] is called, so look at
    /// [`Self::byte_size`] first if `dims` came from a file.
    pub fn repeat(&self, dims: &[usize]) -> Option<Array<'static>> {
        byte_size(self.dtype, dims)?;
        let element = self.reshape(&[])?.into_owned();
        let storage = match element_count(dims)? {
            0 if self.dtype == DataType::STRING => Storage::Strings(Arc::default()),
            0 => Storage::Borrowed(&[]),
            1 => element.storage,
            _ => Storage::Repeated(Arc::new(Repeated { element, expanded: OnceLock::new() })),
        };
        Some(Array { dtype: self.dtype, dims: dims.into(), storage })
    }

    /// The scalar that stands for all elements, if the array is held as [`Self::repeat`] holds it.
    pub fn repeated(&self) -> Option<&Array<'static>> {
        if let Storage::Repeated(repeated) = &self.storage { Some(&repeated.element) } else { None }
    }

    /// The type of its elements.
    pub fn dtype(&self) -> DataType {
        self.dtype
    }

    /// The size of each dimension.
    pub fn dims(&self) -> &[usize] {
        &self.dims
    }

    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    /// [`Self::dims`] as a shape.
    pub fn shape(&self) -> Shape {
        Shape::of_sizes(&self.dims)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.dims.iter().product()
    }

    /// Whether it has no element.
    pub fn is_empty(&self) -> bool {
        self.dims.contains(&0)
    }

    /// The memory that all elements take, without the text of strings.
    pub fn byte_size(&self) -> usize {
        byte_size(self.dtype, &self.dims).unwrap_or(usize::MAX)
    }

    /// Whether the elements lie in someone else's memory, such as a mapped file.
    pub fn is_borrowed(&self) -> bool {
        matches!(self.storage, Storage::Borrowed(_))
    }

    /// `None` if `dims` hold another number of elements.
    pub fn reshape(&self, dims: &[usize]) -> Option<Self> {
        (element_count(dims)? == self.len()).then(|| Array {
            dtype: self.dtype,
            dims: dims.into(),
            storage: self.storage.clone(),
        })
    }

    /// Copies the elements if they are borrowed.
    pub fn into_owned(self) -> Array<'static> {
        let storage = match self.storage {
            Storage::Borrowed(bytes) => Storage::Shared(Arc::new(bytes.to_vec())),
            Storage::Shared(buffer) => Storage::Shared(buffer),
            Storage::Strings(strings) => Storage::Strings(strings),
            Storage::Repeated(repeated) => Storage::Repeated(repeated),
        };
        Array { dtype: self.dtype, dims: self.dims, storage }
    }

    fn expanded(&self) -> &Storage<'a> {
        let Storage::Repeated(repeated) = &self.storage else { return &self.storage };
        repeated.expanded.get_or_init(|| match repeated.element.strings() {
            Some([text]) => Storage::Strings(Arc::new(vec![text.clone(); self.len()])),
            _ => Storage::Shared(Arc::new(repeated.element.bytes().repeat(self.len()))),
        })
    }

    /// The little-endian elements; nothing for strings. Types below eight bits take a byte each.
    pub fn bytes(&self) -> &[u8] {
        match self.expanded() {
            Storage::Borrowed(bytes) => bytes,
            Storage::Shared(buffer) => buffer.bytes(),
            _ => &[],
        }
    }

    /// The elements, if they are of type `T`. They are copied only if they are not aligned.
    pub fn values<T: Element>(&self) -> Option<Cow<'_, [T]>> {
        let bytes = (self.dtype == T::DTYPE).then(|| self.bytes())?;
        // No constructor lets an invalid `bool` in, so only the alignment can be wrong.
        Some(checked::try_cast_slice(bytes).map(Cow::Borrowed).unwrap_or_else(|_| {
            bytes.chunks_exact(size_of::<T>()).map(checked::pod_read_unaligned::<T>).collect()
        }))
    }

    /// The elements of a string array.
    pub fn strings(&self) -> Option<&[Text]> {
        match (self.dtype == DataType::STRING).then(|| self.expanded())? {
            Storage::Strings(strings) => Some(strings),
            _ => None,
        }
    }

    /// The element at a position in row order.
    pub fn get(&self, index: usize) -> Option<Scalar<'_>> {
        if index >= self.len() {
            return None;
        }
        match (self.repeated(), self.dtype.width()) {
            (Some(element), _) => element.get(0),
            (None, Some(width)) => {
                Scalar::from_bytes(self.dtype, &self.bytes()[index * width..][..width])
            }
            (None, None) => Some(Scalar::String(&self.strings()?[index])),
        }
    }

    /// The elements one by one, whatever their type. [`Self::values`] is far faster.
    pub fn elements(&self) -> impl Iterator<Item = Scalar<'_>> {
        (0..self.len()).map_while(|index| self.get(index))
    }

    /// The elements of an `int32` or `int64` array, as sizes and indices are.
    pub fn ints(&self) -> Option<Vec<i64>> {
        match self.values::<i32>() {
            Some(values) => Some(values.iter().map(|&value| value.into()).collect()),
            None => self.values::<i64>().map(Cow::into_owned),
        }
    }
}

impl PartialEq for Array<'_> {
    fn eq(&self, other: &Self) -> bool {
        if self.dtype != other.dtype || self.dims != other.dims {
            return false;
        }
        match (self.repeated(), other.repeated()) {
            (Some(left), Some(right)) => left == right,
            // One side is written out, so expanding the other takes no more memory than that.
            _ => self.bytes() == other.bytes() && self.strings() == other.strings(),
        }
    }
}

impl Eq for Array<'_> {}
