//! What is known of one tensor.

use std::sync::Arc;

use graphdef_proto::{DataType, Dim, Shape};

use crate::algebra::{DimAlgebra, ShapeAlgebra};
use crate::value::Value;

/// A tensor's type, shape and contents, each as far as it is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Facts {
    /// With `_ref` for a ref; [`DataType::INVALID`] if unknown.
    pub dtype: DataType,
    /// Its rank and sizes.
    pub shape: Shape,
    /// The elements of a small constant.
    pub value: Option<Arc<Value>>,
    /// What a variable, list, queue or table holds.
    pub handle: Option<Arc<Handle>>,
}

pub(crate) static NO_FACTS: Facts =
    Facts { dtype: DataType::INVALID, shape: Shape::UNKNOWN, value: None, handle: None };

impl Facts {
    /// The value of an integer or boolean scalar.
    pub fn scalar_int(&self) -> Option<i64> {
        self.value.as_ref().filter(|_| self.shape.rank() == Some(0))?.ints()?.first().copied()
    }

    pub(crate) fn new(dtype: DataType, shape: Shape) -> Facts {
        Facts { dtype, shape, value: None, handle: None }
    }

    /// Keeps only the type.
    pub(crate) fn forget(&mut self) {
        *self = Facts::new(self.dtype, Shape::UNKNOWN);
    }

    /// The declared type and shape of each thing that a resource or variant tensor holds.
    pub fn contents(&self) -> &[(DataType, Shape)] {
        match (&self.handle, self.dtype) {
            (Some(handle), DataType::RESOURCE | DataType::VARIANT) => &handle.components,
            _ => &[],
        }
    }

    /// What is true of a tensor that is either `self` or `other`.
    pub(crate) fn join(&self, other: &Facts) -> Facts {
        let handle = match (&self.handle, &other.handle) {
            (Some(own), Some(other)) if own == other => Some(own.clone()),
            (Some(own), Some(other)) => own.join(other).map(Arc::new),
            _ => None,
        };
        Facts {
            dtype: self.dtype,
            shape: self.shape.join(&other.shape),
            value: self.value.clone().filter(|_| self.value == other.value),
            handle,
        }
    }
}

/// The contents of a resource or variant tensor, which TensorFlow calls handle data.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Handle {
    /// The declared type and shape of each component: one for a variable or a list, a key and a
    /// value for a table, any number for a queue.
    pub components: Vec<(DataType, Shape)>,
    /// The number of elements of a list or a TensorArray.
    pub(crate) length: Dim,
    /// What is true of every element written so far; `None` before the first. A TensorArray keeps
    /// this in its flow, and its handle stays blank for as long as the flows can be believed.
    pub(crate) written: Option<Shape>,
    /// Whether a list may have elements that were never written.
    pub(crate) has_gaps: bool,
    /// The dimensions that a list's declared shape leaves open in every run.
    pub(crate) open_dims: OpenDims,
}

/// A bit for each of a shape's first dimensions that is -1 at run time, not just unknown to us.
pub(crate) type OpenDims = u64;

impl Handle {
    pub(crate) fn new(components: impl IntoIterator<Item = (DataType, Shape)>) -> Handle {
        /// Ops copy handles, so a long list must not be kept.
        const MAX_COMPONENTS: usize = 256;
        let components = components.into_iter().take(MAX_COMPONENTS).collect();
        Handle { components, length: Dim::UNKNOWN, written: None, has_gaps: true, open_dims: 0 }
            .with_any_content()
    }

    /// A list or TensorArray to which nothing has been written.
    pub(crate) fn blank_list(dtype: DataType, element: Shape, length: Dim) -> Handle {
        let components = vec![(dtype, element)];
        Handle { components, length, written: None, has_gaps: false, open_dims: 0 }
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.written.is_none()
    }

    /// The same container, holding anything that it declares.
    pub(crate) fn with_any_content(&self) -> Handle {
        Handle { written: Some(self.first_shape().clone()), ..self.clone() }
    }

    /// The shape of a variable, or the declared shape of a list's elements.
    pub(crate) fn first_shape(&self) -> &Shape {
        self.components.first().map_or(&NO_FACTS.shape, |(_, shape)| shape)
    }

    /// All that is known of the shape of a variable, or of a list's elements.
    pub fn element_shape(&self) -> Shape {
        let declared = self.first_shape().clone();
        if self.has_gaps && self.open_dims == 0 { declared } else { self.refine(declared) }
    }

    pub(crate) fn after_writing(&self, element: &Shape) -> Handle {
        let written =
            self.written.as_ref().map_or_else(|| element.clone(), |old| old.join(element));
        Handle { written: Some(written), ..self.clone() }
    }

    /// Sharpens the shape of an element with what was written.
    pub(crate) fn refine(&self, element: Shape) -> Shape {
        self.written.as_ref().and_then(|written| written.merge(&element).ok()).unwrap_or(element)
    }

    fn join(&self, other: &Handle) -> Option<Handle> {
        let pairs = self.components.iter().zip(&other.components);
        if self.components.len() != other.components.len() || pairs.clone().any(|(a, b)| a.0 != b.0)
        {
            return None;
        }
        let written = match (&self.written, &other.written) {
            (Some(own), Some(other)) => Some(own.join(other)),
            (own, other) => own.clone().or_else(|| other.clone()),
        };
        Some(Handle {
            components: pairs.map(|(own, other)| (own.0, own.1.join(&other.1))).collect(),
            length: self.length.join(other.length),
            written,
            has_gaps: self.has_gaps || other.has_gaps,
            open_dims: self.open_dims & other.open_dims,
        })
    }
}
