//! Does one job on a model and saves the result. The benchmarks time it beside the tools.
//!
//! ```sh
//! cargo run --release -p graphdef --example one_job -- JOB MODEL OUTPUT
//! ```

use graphdef::{Format, Freeze, Model, Passes, Run, Serve, Simplify, ToOnnx};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [job, input, output] = &Vec::from_iter(arguments.iter().map(String::as_str))[..] else {
        return Err("usage: one_job JOB MODEL OUTPUT".into());
    };
    let (model, output) = (Model::open(input)?, *output);
    match *job {
        "export" => drop(model.weights()?.save(Format::Npz, output)?),
        "freeze" => drop(model.freeze(&Freeze::default())?.save(output)?),
        "simplify" | "unroll" => {
            let passes = Passes { unroll: *job == "unroll", ..Passes::default() };
            model.simplify(&Simplify { passes, ..Simplify::default() })?.save(output)?;
        }
        "run" => model.run(&Run { seed: Some(0), ..Run::default() })?.save(Format::Npz, output)?,
        "onnx" => drop(model.to_onnx(&ToOnnx::default())?.save(output)?),
        "serve" => drop(model.edit(&[])?.into_saved_model(&Serve::default())?.save(output)?),
        _ => {
            return Err("the jobs are export, freeze, simplify, unroll, run, onnx and serve".into());
        }
    }
    Ok(())
}
