//! The options that graph-run and `graph-diff --run` share.

use std::path::Path;

use anyhow::Result;
use graphdef::{Limits, Run, Runner, Shape, Value};
use graphdef_proto::Printable;

use crate::arrays::array_file;
use crate::input::Opened;
use crate::shape_option::{NamedShape, named_shapes};
use crate::signature_option::SignatureOption;
use crate::tool::warning;

#[derive(clap::Args, Debug)]
#[group(id = "running", multiple = true)]
#[group(args = ["feed", "fetch", "random", "seed", "shape", "max_memory", "max_iterations", "key"])]
pub(crate) struct RunOptions {
    /// Give a tensor a value: 0.5, 1,2,3, [[1,2],[3,4]] or @file.npy; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = named_value)]
    feed: Vec<(String, String)>,

    /// Compute this tensor; repeatable [default: the signature's outputs, else the likely ones]
    #[arg(long, value_name = "NAME")]
    fetch: Vec<String>,

    /// Give random values to the inputs that are not fed
    #[arg(long)]
    pub random: bool,

    /// The seed of the random values; it implies --random [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// Give this shape to an input whose value is random or written as text; repeatable
    #[arg(long, value_name = "NAME=DIMS")]
    shape: Vec<NamedShape>,

    /// Refuse a run whose tensors would take more memory than this [default: 4096]
    #[arg(long, value_name = "MIB")]
    max_memory: Option<usize>,

    /// Refuse a run with more loop iterations and calls than this [default: 1000000]
    #[arg(long, value_name = "N")]
    max_iterations: Option<u64>,

    #[command(flatten)]
    signature: SignatureOption,
}

fn named_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE, as in x=@x.npy")?;
    Ok((name.into(), value.into()))
}

/// The options with their files open, in the form that the library takes.
pub(crate) struct Request<'o> {
    options: &'o RunOptions,
    feeds: Vec<(&'o str, Value<'o>)>,
    fetches: Vec<&'o str>,
    shapes: Vec<(&'o str, Shape)>,
    pub check_numerics: bool,
}

impl RunOptions {
    pub fn request(&self) -> Result<Request<'_>> {
        let mut feeds = Vec::new();
        for (name, text) in &self.feed {
            let file =
                text.strip_prefix('@').map(|path| array_file(Path::new(path))).transpose()?;
            feeds.push((name.as_str(), file.map_or(Value::Text(text), Value::File)));
        }
        let (fetches, shapes) = (crate::strs(&self.fetch), named_shapes(&self.shape));
        Ok(Request { options: self, feeds, fetches, shapes, check_numerics: false })
    }

    fn limits(&self) -> Limits {
        let default = Run::default().limits;
        Limits {
            bytes: self.max_memory.map_or(default.bytes, |mib| mib.saturating_mul(1 << 20)),
            iterations: self.max_iterations.unwrap_or(default.iterations),
            ..default
        }
    }
}

impl Request<'_> {
    pub fn runner<'r>(&'r self, opened: &'r Opened) -> Result<Runner<'r>> {
        let options = self.options;
        let runner = options.signature.or_first(opened, |signature| {
            opened.model.runner(&Run {
                signature,
                feeds: &self.feeds,
                fetches: &self.fetches,
                seed: options.seed.or(options.random.then_some(0)),
                shapes: &self.shapes,
                check_numerics: self.check_numerics,
                limits: options.limits(),
            })
        })?;
        Ok(runner.on_unused_feed(move |name| {
            warning(format_args!(
                "{opened}: no result depends on the value fed to '{}'",
                Printable(name)
            ));
        }))
    }
}
