//! The tensors as an array file.

use anyhow::{Result, bail};
use graphdef_proto::{DataType, Printable};
use graphdef_tensor::files::{self, Format, Heading};

use super::stored::{self, Stored};
use crate::arrays::ArrayDestination;
use crate::input::Weighted;
use crate::run::{refusal, warning};
use crate::table::counted;

/// A tensor that the format cannot hold is left out with a warning, unless `names` spell it out.
pub(super) fn write(
    chosen: &[Stored],
    format: Format,
    names: &[String],
    input: &Weighted,
    output: &ArrayDestination,
) -> Result<()> {
    let mut tensors = Vec::new();
    for tensor in chosen.iter().filter(|tensor| tensor.is_exported() || !names.is_empty()) {
        let admitted = match format.admit_type(tensor.dtype) {
            Ok(()) if tensor.dtype == DataType::STRING => format.admit(&tensor.read()?),
            by_type => by_type,
        };
        let name = Printable(&tensor.name);
        match admitted {
            Ok(()) => tensors.push(tensor),
            Err(obstacle) if tensor.names().any(|own| names.iter().any(|name| name == own)) => {
                bail!(refusal(format_args!("{input}: cannot export '{name}': {obstacle}")))
            }
            Err(obstacle) => warning(format_args!("{input}: '{name}' is left out: {obstacle}")),
        }
    }
    if tensors.is_empty() {
        bail!(refusal(format_args!("{input}: there is no tensor to export")));
    }
    if format == Format::Npy && tensors.len() > 1 {
        let count = counted(tensors.len(), "tensor");
        bail!(
            "{input}: a .npy file holds one of these {count}; pick it with --name, or write .npz"
        );
    }
    stored::verify(&tensors)?;
    let headings = tensors.iter().map(|tensor| Heading {
        name: &tensor.name,
        dtype: tensor.dtype,
        dims: tensor.shape.dims().into_iter().flatten().map(|dim| dim.raw() as usize).collect(),
    });
    let headings: Vec<Heading> = headings.collect();
    output.write(&[input], |out| files::write(format, &headings, |at| tensors[at].read(), out))
}
