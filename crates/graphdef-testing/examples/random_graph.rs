//! `random_graph FOLDER SEED...` writes the graph of each seed as `SEED.pb`.

use std::path::PathBuf;

use graphdef_testing::RandomGraph;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let folder = PathBuf::from(arguments.next().ok_or("usage: random_graph FOLDER SEED...")?);
    for seed in arguments {
        std::fs::write(folder.join(format!("{seed}.pb")), RandomGraph::new(seed.parse()?).bytes)?;
    }
    Ok(())
}
