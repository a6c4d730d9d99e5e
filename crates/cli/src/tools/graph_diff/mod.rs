mod contents;
mod report;
mod results;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use graphdef::{CompareError, Tolerance};
use graphdef_diff::{Change, Options, Side, diff, diff_saved_models};
use graphdef_graph::Graph;
use graphdef_io::Container;

use self::report::{as_json, write_change};
use crate::destination::Destination;
use crate::input::{ModelOrCheckpoint, Opened, Tags};
use crate::run_options::RunOptions;
use crate::tool::note;
use crate::{Outcome, Tool, json, wording};

const AFTER_HELP: &str = "\
Examples:
  graph-diff old.pb new.pb
  graph-diff old.pb new.pb --ignore-weights               Is it the same architecture?
  graph-diff model.ckpt-100 model.ckpt-200
  graph-diff saved_model_folder frozen.pb --run           Do they compute the same?
  graph-edit model.pb --bind training=false | graph-diff model.pb -

Exit codes:
  0  no differences
  1  differences
  2  bad usage, unreadable input, a failed write, or with --run a model that cannot be run";

/// Show what changed from one graph to another
#[derive(clap::Parser, Debug)]
#[command(name = "graph-diff", version, after_help = AFTER_HELP, arg_required_else_help = true)]
#[command(mut_group("running", |group| group.requires("run")))]
pub struct GraphDiff {
    /// The old model, in any format, or a checkpoint; - is stdin
    #[arg(value_name = "A")]
    old: PathBuf,

    /// The new model
    #[arg(value_name = "B", default_value = "-")]
    new: PathBuf,

    #[command(flatten)]
    tags: Tags,

    /// Take A's variables from this checkpoint
    #[arg(long, value_name = "PREFIX", conflicts_with = "checkpoint")]
    old_checkpoint: Option<PathBuf>,

    /// Take B's variables from this checkpoint
    #[arg(long, value_name = "PREFIX", conflicts_with = "checkpoint")]
    new_checkpoint: Option<PathBuf>,

    /// Compare weights by type and shape only
    #[arg(long)]
    ignore_weights: bool,

    /// Take floats that differ by at most X as equal [default: 0; with --run, 0.0001 times the largest value]
    #[arg(long, value_name = "X")]
    tolerance: Option<f64>,

    /// Print each change as a line of JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    destination: Destination,

    /// Compare the outputs that both models compute, from random inputs unless they are fed
    #[arg(long, conflicts_with = "ignore_weights", help_heading = "Running")]
    run: bool,

    #[command(flatten, next_help_heading = "Running")]
    running: RunOptions,
}

impl Tool for GraphDiff {
    fn run(mut self) -> Result<Outcome> {
        let tolerance = self.tolerance.unwrap_or(0.0);
        ensure!(tolerance >= 0.0, "--tolerance must be zero or more");
        ensure!([&self.old, &self.new] != [Path::new("-"); 2], "only one of A and B can be stdin");
        let is_default = self.new == Path::new("-");
        let open = |path, checkpoint: &Option<PathBuf>| {
            let mut tags = self.tags.clone();
            tags.checkpoint = checkpoint.clone().or(tags.checkpoint);
            ModelOrCheckpoint::of(tags.open(path))
        };
        let inputs = [
            open(Some(&*self.old), &self.old_checkpoint)?,
            open(Some(&*self.new).filter(|_| !is_default), &self.new_checkpoint)?,
        ];
        if self.run {
            self.running.random = true;
            return self.compare_results(&inputs);
        }
        let options = Options { ignore_weights: self.ignore_weights, tolerance };
        let is_whole =
            |it: &Opened| it.stored().container() == Container::SavedModel && it.tags().is_none();
        let mut notes = Vec::new();
        let mut changes = match &inputs {
            [ModelOrCheckpoint::Model(old), ModelOrCheckpoint::Model(new)]
                if is_whole(old) && is_whole(new) =>
            {
                whole_models([old, new], &options, &mut notes)?
            }
            [ModelOrCheckpoint::Model(old), ModelOrCheckpoint::Model(new)] => {
                chosen_graphs([old, new], &options, &mut notes)?
            }
            _ => Vec::new(),
        };
        changes.extend(contents::variables(&inputs, &options, &mut notes)?);
        changes.extend(contents::assets(&inputs, &mut notes));

        let mut out = self.destination.open(&inputs)?;
        for change in &changes {
            if self.json {
                json::write_line(&mut out, &as_json(change))
            } else {
                write_change(&mut out, change)
            }?;
        }
        out.commit()?;
        notes.into_iter().for_each(note);
        Ok(Outcome::findings_if(!changes.is_empty()))
    }
}

impl GraphDiff {
    fn compare_results(&self, inputs: &[ModelOrCheckpoint; 2]) -> Result<Outcome> {
        let [ModelOrCheckpoint::Model(old), ModelOrCheckpoint::Model(new)] = inputs else {
            bail!(
                "--run needs two graphs, and one input is a checkpoint without a graph; name its graph instead, and give the checkpoint with --old-checkpoint or --new-checkpoint"
            );
        };
        let tolerance = self.tolerance.map_or(results::USUAL_TOLERANCE, Tolerance::Absolute);
        // Exit code 1 would say that the results differ.
        let as_trouble = |error: anyhow::Error| anyhow!("{error:#}");
        let request = self.running.request()?;
        let old_runner = request.runner(old).map_err(as_trouble)?;
        let new_runner = request.runner(new).map_err(as_trouble)?;
        let comparison =
            old_runner.compare(&new_runner, tolerance).map_err(|error| match error {
                CompareError::Old(error) => as_trouble(wording::failure(old, *error)),
                CompareError::New(error) => as_trouble(wording::failure(new, *error)),
            })?;
        let mut out = self.destination.open(inputs)?;
        results::write(&mut out, &comparison, self.json)?;
        out.commit()?;
        Ok(Outcome::findings_if(comparison.differs()))
    }
}

fn whole_models<'a>(
    inputs: [&'a Opened; 2],
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Vec<Change<'a>>> {
    let all = inputs.map(|opened| opened.stored().meta_graphs());
    let mut producers = [0; 2];
    for ((opened, all), producer) in inputs.iter().zip(&all).zip(&mut producers) {
        // With several, there need be no default.
        if all.len() < 2 {
            opened.select()?;
        }
        *producer =
            all.iter().find_map(|meta| meta.graph()).unwrap_or_default().versions().producer;
    }
    notes.extend(other_producer(producers));
    Ok(diff_saved_models(&all[0], &all[1], options))
}

fn chosen_graphs<'a>(
    inputs: [&'a Opened; 2],
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Vec<Change<'a>>> {
    let selections = [inputs[0].select()?, inputs[1].select()?];
    let graphs = selections.map(|selection| Graph::new(selection.graph));
    let sides =
        [0, 1].map(|side| Side { graph: &graphs[side], meta_graph: selections[side].meta_graph });
    for opened in inputs {
        if opened.tags().is_none() && opened.stored().meta_graphs().len() > 1 {
            notes.push(format!("{opened}: only its MetaGraph with the tag serve was compared"));
        }
    }
    notes.extend(other_producer(graphs.each_ref().map(|graph| graph.versions().producer)));
    Ok(diff(sides[0], sides[1], options))
}

fn other_producer([old, new]: [i32; 2]) -> Option<String> {
    (old != new).then(|| format!("the producer version went from {old} to {new}"))
}
