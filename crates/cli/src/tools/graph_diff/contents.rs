//! What lies beside the graphs: their checkpoints and assets.

use anyhow::{Result, anyhow, bail};
use graphdef_checkpoint::Checkpoint;
use graphdef_diff::{Change, Options, Side, diff_assets, diff_checkpoints};
use graphdef_graph::Graph;
use graphdef_io::{PairingError, Selection};
use graphdef_ops::is_variable;
use graphdef_proto::Printable;

use graphdef_proto::wording::counted;

use crate::input::{ModelOrCheckpoint, Opened};

const ADVICE: &str = "--ignore-weights compares all but the values";

pub(super) fn variables(
    inputs: &[ModelOrCheckpoint; 2],
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Vec<Change<'static>>> {
    let checkpoints =
        [checkpoint_of(&inputs[0], options, notes)?, checkpoint_of(&inputs[1], options, notes)?];
    let models = inputs.each_ref().map(model_of);
    let [Some(old), Some(new)] = checkpoints else {
        if let Some(side) =
            (0..2).find(|&side| checkpoints[side].is_none() && models[1 - side].is_none())
        {
            bail!("{}: it has no checkpoint to compare with {}", inputs[side], inputs[1 - side]);
        }
        for opened in models.into_iter().flatten().filter(|opened| has_variables(opened)) {
            let place = opened.place_of_weights();
            notes.push(format!("{opened}: its weights are in {place}, and were not compared"));
        }
        return Ok(Vec::new());
    };
    if let Some(side) = (0..2).find(|&side| models[side].is_none() && models[1 - side].is_some()) {
        notes.push(format!(
            "{}: it has no graph, so only the checkpoints were compared",
            inputs[side]
        ));
    }
    let selections = models.map(|opened| opened?.select().ok());
    let graphs = selections
        .map(|it| it.map(|Selection { graph, meta_graph }| (Graph::new(graph), meta_graph)));
    let sides = graphs
        .each_ref()
        .map(|it| it.as_ref().map(|(graph, meta_graph)| Side { graph, meta_graph: *meta_graph }));
    let found = diff_checkpoints([(old, sides[0]), (new, sides[1])], options)
        .map_err(|error| anyhow!("{error}; {ADVICE}"))?;
    notes.extend(found.not_compared.iter().map(|name| {
        format!("only TensorFlow can decode '{}', so it was not compared", Printable(name))
    }));
    if found.reseeded > 0 {
        let generators = counted(found.reseeded, "seed generator");
        notes.push(format!(
            "the state of {generators} differs, which Keras draws anew at each load"
        ));
    }
    Ok(found.changes)
}

pub(super) fn assets(
    inputs: &[ModelOrCheckpoint; 2],
    notes: &mut Vec<String>,
) -> Vec<Change<'static>> {
    let [Some(old), Some(new)] = inputs.each_ref().map(model_of) else { return Vec::new() };
    let read = |opened: &Opened| -> Result<_> {
        let Some(folder) = opened.stored().folder() else { return Ok(None) };
        let files = folder
            .asset_names()
            .into_iter()
            .map(|name| Ok((name.clone(), opened.stored().asset(&name)?)));
        files.collect::<Result<Vec<_>>>().map(Some)
    };
    let files = [old, new].map(read);
    if let [Ok(Some(old)), Ok(Some(new))] = &files {
        return diff_assets([old, new]);
    }
    for (opened, files) in [old, new].into_iter().zip(files) {
        let cause = files.err().map(|error| format!(": {error}"));
        if cause.is_some()
            || opened.stored().meta_graphs().iter().any(|meta| !meta.assets().is_empty())
        {
            let cause = cause.unwrap_or_default();
            notes.push(format!("{opened}: the contents of its assets were not compared{cause}"));
        }
    }
    Vec::new()
}

fn model_of(input: &ModelOrCheckpoint) -> Option<&Opened> {
    if let ModelOrCheckpoint::Model(opened) = input { Some(opened) } else { None }
}

fn checkpoint_of<'a>(
    input: &'a ModelOrCheckpoint,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Option<&'a Checkpoint>> {
    match input {
        ModelOrCheckpoint::Checkpoint(checkpoint) => Ok(Some(checkpoint)),
        ModelOrCheckpoint::Model(opened) => opened.stored().checkpoint().or_else(|error| {
            if matches!(error, PairingError::Unreadable(_)) && !options.ignore_weights {
                bail!("{error}; {ADVICE}");
            }
            notes.push(format!("{opened}: {error}"));
            Ok(None)
        }),
    }
}

fn has_variables(opened: &Opened) -> bool {
    let mut graphs =
        Vec::from_iter(opened.stored().meta_graphs().iter().filter_map(|meta| meta.graph()));
    if graphs.is_empty() {
        graphs.extend(opened.select().map(|selection| selection.graph));
    }
    graphs.into_iter().flat_map(|graph| graph.nodes()).any(|node| is_variable(node.op()))
}
