//! Runs graphs for the conformance suite, many in one process.
//!
//! Each line of stdin is a folder that holds `graph.pb` and `job.pb`. The job is a GraphDef used as
//! a list: a node's op is a command, its name a tensor, and its attr `value` the value to use.
//!
//! | Command | Meaning |
//! |---|---|
//! | `Feed`, `Fetch`, `Target` | Part of the next run |
//! | `Run` | Answers with each fetch, or with one error |
//! | `Set`, `Get` | Writes a variable; answers with its value |
//!
//! An answer is a line: a `TensorProto` in hexadecimal, `!` and an error, or `?` and a case that
//! is not implemented. `.` ends a job.

use std::error::Error;
use std::path::Path;

use graphdef_eval::{Limits, RunError, Session};
use graphdef_graph::{Graph, InputName};
use graphdef_proto::{Attr, GraphView};
use graphdef_tensor::Array;

fn main() -> Result<(), Box<dyn Error>> {
    for folder in std::io::stdin().lines() {
        let folder = folder?;
        let read = |name| std::fs::read(Path::new(&folder).join(name));
        run_job(GraphView::new(&read("graph.pb")?), GraphView::new(&read("job.pb")?))?;
        println!(".");
    }
    Ok(())
}

fn run_job<'a>(graph: GraphView<'a>, job: GraphView<'a>) -> Result<(), Box<dyn Error>> {
    let graph = Graph::new(graph);
    let mut session = Session::new(&graph, Limits::default());
    let (mut feeds, mut fetches, mut targets) = (Vec::new(), Vec::new(), Vec::new());
    for command in job.nodes() {
        let name = InputName::parse(command.name());
        let node = || graph.find(name.node()).ok_or(format!("there is no node {name}"));
        let port = if let InputName::Port(_, port) = name { port } else { 0 };
        let tensor = command.attr("value").and_then(Attr::tensor).unwrap_or_default();
        match command.op() {
            "Feed" => feeds.push((node()?.output(port), Array::decode(tensor, usize::MAX)?)),
            "Fetch" => fetches.push(node()?.output(port)),
            "Target" => targets.push(node()?),
            "Set" => session.set_variable(node()?, Array::decode(tensor, usize::MAX)?)?,
            "Get" => answer(&session.variable(node()?).ok_or("the variable has no value")?),
            "Run" => {
                match session.run(&feeds, &fetches, &targets) {
                    Ok(results) => results.iter().for_each(answer),
                    Err(RunError::Failed(_, error)) if error.is_unimplemented() => {
                        println!("?{error}")
                    }
                    Err(error) => println!("!{error}"),
                }
                (feeds, fetches, targets) = Default::default();
            }
            other => return Err(format!("there is no command {other}").into()),
        }
    }
    Ok(())
}

fn answer(value: &Array) {
    println!(
        "{}",
        String::from_iter(value.encode().to_vec().iter().map(|byte| format!("{byte:02x}")))
    );
}
