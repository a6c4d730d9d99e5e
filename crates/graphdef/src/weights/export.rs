//! Weights as an array file.

use graphdef_tensor::files::{self, Heading};

use super::{ExportError, LeftOut, Weight, Weights};
use crate::{DataType, Destination, Format, Result};

impl Weights<'_> {
    /// Writes the weights as an array file, and returns those that the format cannot hold. Such a
    /// weight is an error if [`Weights::matching`] was given its very name. Those of
    /// [`Role::Other`](crate::Role::Other) are written only if a pattern picked them.
    pub fn save(
        &self,
        format: Format,
        destination: impl Into<Destination>,
    ) -> Result<Vec<LeftOut>> {
        let (mut weights, mut left_out) = (Vec::new(), Vec::new());
        for weight in self.list.iter().filter(|it| it.is_exported() || !self.patterns.is_empty()) {
            let admitted = match format.admit_type(weight.dtype) {
                Ok(()) if weight.dtype == DataType::STRING => format.admit(&weight.read()?),
                by_type => by_type,
            };
            let is_named = || weight.names().any(|own| self.patterns.iter().any(|it| it == own));
            match admitted.map_err(|obstacle| LeftOut { name: weight.name.clone(), obstacle }) {
                Ok(()) => weights.push(weight),
                Err(unfit) if is_named() => return Err(ExportError::Unfit(unfit).into()),
                Err(unfit) => left_out.push(unfit),
            }
        }
        if weights.is_empty() {
            return Err(ExportError::Nothing { left_out }.into());
        } else if format == Format::Npy && weights.len() > 1 {
            return Err(ExportError::SeveralForNpy { count: weights.len() }.into());
        }
        Weight::verify(&weights)?;
        let headings = Vec::from_iter(weights.iter().map(|weight| heading(weight)));
        destination.into().write_arrays(&self.reads, |out| {
            files::write(format, &headings, |at| weights[at].read(), out)
        })?;
        Ok(left_out)
    }
}

fn heading<'w>(weight: &'w Weight) -> Heading<'w> {
    let dims = weight.shape.dims().into_iter().flatten().map(|dim| dim.raw() as usize);
    Heading { name: &weight.name, dtype: weight.dtype, dims: dims.collect() }
}
