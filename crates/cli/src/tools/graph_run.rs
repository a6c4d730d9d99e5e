use std::io::Write;

use anyhow::{Result, bail, ensure};
use graphdef::{Array, Format, Scalar};
use graphdef_tensor::Abridged;
use serde::{Serialize, Serializer};

use crate::arrays::ArrayDestination;
use crate::input::Input;
use crate::json::{self, TypeAndShape};
use crate::run_options::RunOptions;
use crate::table::Table;
use crate::{Outcome, Tool};

const AFTER_HELP: &str = "\
Examples:
  graph-run saved_model_folder --feed image=@cat.npy -o results.npz
  graph-run frozen.pb --random --shape input=1,224,224,3
  graph-run model.ckpt-100 --feed x=1,2 --fetch hidden/Relu
  graph-run frozen.pb --random --check-numerics

Exit codes:
  0  done
  1  an op without a kernel, a missing or unfit input, a failing node, or a NaN with --check-numerics
  2  bad usage, unreadable input or a failed write";

/// Compute a model's outputs
#[derive(clap::Parser, Debug)]
#[command(name = "graph-run", version, after_help = AFTER_HELP)]
pub struct GraphRun {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    options: RunOptions,

    /// Stop at the first node that makes a NaN or an infinity
    #[arg(long)]
    check_numerics: bool,

    /// Print each result as a line of JSON, with all its values
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    output: ArrayDestination,
}

impl Tool for GraphRun {
    fn run(self) -> Result<Outcome> {
        let format = self.output.format();
        ensure!(format.is_none() || !self.json, "--json is for text; leave it out to write arrays");
        let opened = self.input.open()?;
        let mut request = self.options.request()?;
        request.check_numerics = self.check_numerics;
        let runner = request.runner(&opened)?;
        if format == Some(Format::Npy) && runner.result_names().count() != 1 {
            bail!("{opened}: a .npy file holds one result; pick it with --fetch, or write .npz");
        }
        let results = opened.explain(runner.run())?;
        if let Some(format) = format {
            opened.explain(results.save(format, self.output.destination.target()))?;
            return Ok(Outcome::Done);
        }
        let (mut out, mut table) = (self.output.destination.open(&[&opened])?, Table::default());
        for (name, array) in results.list() {
            let (dtype, shape) = (array.dtype(), array.shape());
            if self.json {
                let facts = TypeAndShape::new(dtype, &shape);
                json::write_line(&mut out, &Line { name, facts, values: Elements(array) })?;
            } else {
                table.row(&[name, &dtype, &shape, &Abridged::new(array.elements())]);
            }
        }
        out.write_all(table.text("").as_bytes())?;
        out.commit().map(|()| Outcome::Done)
    }
}

#[derive(Serialize)]
struct Line<'r> {
    name: &'r str,
    #[serde(flatten)]
    facts: TypeAndShape,
    values: Elements<'r>,
}

/// All elements, in row order.
struct Elements<'r>(&'r Array<'r>);

impl Serialize for Elements<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.elements().map(Element))
    }
}

struct Element<'r>(Scalar<'r>);

impl Serialize for Element<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Scalar::Bool(value) => value.serialize(serializer),
            Scalar::Int(value) => value.serialize(serializer),
            Scalar::Float(value) if value.is_finite() => value.serialize(serializer),
            Scalar::Double(value) if value.is_finite() => value.serialize(serializer),
            Scalar::Float(_) | Scalar::Double(_) => serializer.collect_str(&self.0),
            Scalar::Complex64(parts) => {
                serializer.collect_seq(parts.map(Scalar::Float).map(Element))
            }
            Scalar::Complex128(parts) => {
                serializer.collect_seq(parts.map(Scalar::Double).map(Element))
            }
            Scalar::String(bytes) => match str::from_utf8(bytes) {
                Ok(text) => text.serialize(serializer),
                Err(_) => bytes.serialize(serializer),
            },
        }
    }
}
