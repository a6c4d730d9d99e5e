//! Freezes and simplifies a model, runs it on random inputs, and saves it.
//!
//! ```sh
//! cargo run --release -p graphdef --example deploy -- MODEL OUTPUT.pb [FETCH...]
//! ```

use std::process::ExitCode;

use graphdef::{Freeze, Model, Passes, Run};

fn deploy(input: &str, output: &str, fetches: &[&str]) -> graphdef::Result<()> {
    let model = Model::open(input)?;
    let frozen = model.freeze(&Freeze { to: fetches, ..Freeze::default() })?;
    let simple = frozen.simplify(Passes::default())?;
    for note in simple.notes() {
        eprintln!("note: {note}");
    }
    for warning in simple.save(output)? {
        eprintln!("warning: {warning}");
    }

    // Opening the new file proves that it works, and maps its weights without copying them.
    let deployed = Model::open(output)?;
    for input in deployed.inputs()? {
        println!("input  {} {} {}", input.name, input.dtype, input.shape);
    }
    let results = deployed.run(&Run { fetches, seed: Some(0), ..Run::default() })?;
    for (name, value) in results.list() {
        println!("output {name} {value}");
    }
    Ok(())
}

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [input, output, fetches @ ..] = &Vec::from_iter(arguments.iter().map(String::as_str))[..]
    else {
        eprintln!("usage: deploy MODEL OUTPUT.pb [FETCH...]");
        return ExitCode::from(2);
    };
    match deploy(input, output, fetches) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
