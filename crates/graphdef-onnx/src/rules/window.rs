//! The geometry that convolutions and pools share.

use graphdef_proto::Attr;

use super::Call;
use crate::error::{Reason, Result, require};
use crate::net::{Attribute, Attributes, UNKNOWN, Val};

/// A window that slides over the spatial axes. The lists have an entry for each of those.
pub(super) struct Window {
    is_first: bool,
    pub sizes: Vec<i64>,
    pub strides: Vec<i64>,
    pub dilations: Vec<i64>,
    /// The padding before and after each axis; `None` for SAME.
    pub margins: Option<Vec<[i64; 2]>>,
}

/// The entries for the spatial axes, of a list that must have `others` for batch and channels.
pub(super) fn spatial<E: Copy + PartialEq>(c: &Call, list: &[E], others: E) -> Option<Vec<E>> {
    match (c.has_channels_first().ok()?, list) {
        (true, [batch, channels, rest @ ..]) | (false, [batch, rest @ .., channels]) => {
            ([*batch, *channels] == [others; 2]).then(|| rest.to_vec())
        }
        _ => None,
    }
}

impl Window {
    pub fn new(c: &Call, sizes: Vec<i64>, strides: &[i64]) -> Result<Self> {
        let axes = sizes.len();
        let fits =
            |list: &Vec<i64>| list.len() == axes && list.iter().all(|it| (1..1 << 24).contains(it));
        require(fits(&sizes) && axes > 0, Reason::Malformed)?;
        let dilations =
            Some(c.list("dilations")).filter(|it| !it.is_empty()).unwrap_or(vec![1; axes + 2]);
        let margins = match c.attr("padding", Attr::str)? {
            "SAME" => None,
            "VALID" => Some(vec![[0; 2]; axes]),
            _ => {
                let listed = spatial(c, c.list("explicit_paddings").as_chunks().0, [0; 2]);
                Some(
                    listed
                        .filter(|it| it.len() == axes)
                        .ok_or(Reason::Attr("explicit_paddings"))?,
                )
            }
        };
        let window = Window {
            is_first: c.has_channels_first()?,
            strides: spatial(c, strides, 1).filter(fits).ok_or(Reason::Attr("strides"))?,
            dilations: spatial(c, &dilations, 1).filter(fits).ok_or(Reason::Attr("dilations"))?,
            sizes,
            margins,
        };
        // In three dimensions, some of TensorFlow's kernels centre such windows, and others do not.
        let skips = |axis: usize| window.strides[axis] > window.extent(axis) + 1;
        require(
            axes < 3 || window.margins.is_some() || !(0..axes).any(skips),
            Reason::Attr("strides"),
        )?;
        Ok(window)
    }

    /// An input with its channels first.
    pub fn image<'n>(&self, c: &Call<'_, 'n>, index: usize) -> Result<Val<'n>> {
        let image = c.ranked(index, self.sizes.len() + 2)?;
        Ok(if self.is_first { image } else { image.channels_first() })
    }

    /// A result with its channels where the node has them.
    pub fn result<'n>(&self, planes: Val<'n>) -> Val<'n> {
        let planes = planes.with_dims(vec![UNKNOWN; self.sizes.len() + 2]);
        if self.is_first { planes } else { planes.channels_last() }
    }

    /// How far the window reaches along an axis.
    pub fn extent(&self, axis: usize) -> i64 {
        (self.sizes[axis] - 1) * self.dilations[axis] + 1
    }

    /// The padding before and after a spatial axis of this length.
    pub fn margin<'n>(&self, axis: usize, length: Val<'n>) -> [Val<'n>; 2] {
        if let Some(margins) = &self.margins {
            return margins[axis].map(|it| length.like(it));
        }
        let (stride, reach) = (self.strides[axis], length.like(self.extent(axis) - 1));
        let is_fixed = stride == 1 || self.extent(axis) == 1;
        let total = if is_fixed {
            reach
        } else {
            (reach - super::binary::remainder(length - 1, length.like(stride))).max(0)
        };
        [total / 2, total - total / 2]
    }

    pub fn attributes(&self) -> Attributes {
        let mut lists = vec![("kernel_shape", &self.sizes), ("strides", &self.strides)];
        lists.extend(self.is_dilated().then_some(("dilations", &self.dilations)));
        lists.into_iter().map(|(name, list)| (name, Attribute::Ints(list.clone()))).collect()
    }

    fn is_dilated(&self) -> bool {
        self.dilations.iter().any(|&it| it > 1)
    }

    /// The attributes for sliding over `image`, and the margins that they cannot express, if any.
    pub fn over<'n>(&self, image: Val<'n>) -> (Attributes, Vec<[Val<'n>; 2]>) {
        let margins = Vec::from_iter(
            (0..self.sizes.len()).map(|axis| self.margin(axis, image.dim(axis + 2))),
        );
        let mut attributes = self.attributes();
        if let Some(pads) = as_attribute(&margins) {
            attributes.push(("pads", pads));
        } else if !self.is_dilated()
            && self.sizes.iter().zip(&self.strides).all(|(size, stride)| size >= stride)
        {
            attributes.push(("auto_pad", Attribute::Text("SAME_UPPER".into())));
        } else {
            // Runtimes disagree on SAME for these.
            return (attributes, [vec![[image.net.int(0); 2]; 2], margins].concat());
        }
        (attributes, Vec::new())
    }
}

/// ONNX's `pads`, if the margins are constants.
pub(super) fn as_attribute(margins: &[[Val; 2]]) -> Option<Attribute> {
    let pads =
        [0, 1].into_iter().flat_map(|side| margins.iter().map(move |it| it[side].ints()?.pop()));
    pads.collect::<Option<_>>().map(Attribute::Ints)
}
