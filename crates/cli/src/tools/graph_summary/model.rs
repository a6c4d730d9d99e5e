//! The part of the summary that is about one inference, for people and for scripts.

use std::collections::BTreeMap;

use graphdef_analysis::model::{Feature, FeatureKind, Layer, Profile, Work, fold_layers};
use graphdef_analysis::summary::Summary;
use graphdef_analysis::weights::{Role, sizes_by_role};
use graphdef_graph::Graph;
use graphdef_proto::wording::{counted, grouped, scaled};
use graphdef_proto::{Printable, Shape};
use graphdef_tensor::Abridged;
use serde::Serialize;

use crate::input::Opened;
use crate::json::TypeAndShape;
use crate::table::Table;

const SHOWN_LAYERS: usize = 30;

/// What one inference needs.
pub(super) struct Model<'a> {
    /// With its calls open.
    pub graph: &'a Graph<'a>,
    pub signature: Option<&'a str>,
    pub profile: Profile<'a>,
    /// Whether the profile lists them.
    pub has_layers: bool,
    pub features: Vec<Feature<'a>>,
    /// Whether the size of some input is unknown beyond its batch.
    pub has_open_input: bool,
    /// Whether the file is much more than the model: a wrapper, or a graph with variables.
    pub differs_from_file: bool,
}

/// The elements of the variables that the model does not read.
struct Spare {
    optimizer: u128,
    others: u128,
}

impl Model<'_> {
    fn spare(&self, opened: &Opened, summary: &Summary) -> Spare {
        let read = self.profile.variable_parameters;
        if summary.census.variables.parameters <= read {
            return Spare { optimizer: 0, others: 0 };
        }
        let checkpoint = opened.stored().checkpoint().ok().flatten();
        let sizes = sizes_by_role(summary.graph, summary.meta_graph, checkpoint);
        let total = |role: Role| {
            sizes.iter().filter(|it| it.0 == role).fold(0, |sum, it| it.1.saturating_add(sum))
        };
        Spare {
            optimizer: total(Role::Optimizer),
            others: total(Role::Weight).saturating_sub(read),
        }
    }

    /// The lines of the section `Model`.
    pub fn facts(&self, opened: &Opened, summary: &Summary) -> Vec<String> {
        let Profile { nodes, parameters, work, assumes_batch, .. } = self.profile;
        let Spare { optimizer, others } = self.spare(opened, summary);
        let mut lines =
            vec![format!("{}, {}", counted(parameters, "parameter"), counted(nodes, "node"))];
        lines.extend(
            (optimizer > 0).then(|| {
                format!("not counted: {} of optimizer state", counted(optimizer, "value"))
            }),
        );
        lines.extend((others > 0).then(|| {
            format!(
                "not counted: {} in variables that the outputs do not need",
                counted(others, "value")
            )
        }));
        let run = if assumes_batch {
            "for one example (an unknown batch size is taken as 1)"
        } else {
            "for one run"
        };
        lines.push(match work {
            Work { flops: 0, .. } if !work.is_complete() => "FLOPs unknown".to_owned(),
            _ => format!("{} {run}", flops(work)),
        });
        let hint = if self.has_open_input { " (--shape sets an input's size)" } else { "" };
        lines.extend((work.unknown_ops > 0).then(|| {
            format!("this leaves out {} of unknown cost{hint}", counted(work.unknown_ops, "op"))
        }));
        lines.extend(
            work.has_open_loop
                .then(|| format!("a loop of unknown length counts as one iteration{hint}")),
        );
        lines.extend(
            work.has_open_branch.then(|| "this counts branches that may not be taken".to_owned()),
        );
        lines
    }

    /// The title and the rows of the table of layers.
    pub fn layers(&self, all: bool) -> (String, Table) {
        let layers = &self.profile.layers;
        let shown = fold_layers(layers, if all { usize::MAX } else { SHOWN_LAYERS });
        let scope = graphdef_analysis::model::shared_scope(&shown);
        let mut title = "Layers".to_owned();
        if !scope.is_empty() {
            title += &format!(" in {}", Printable(scope));
        }
        if shown.len() < layers.len() {
            title += &format!(" (--all lists all {})", grouped(layers.len()));
        }
        let mut table = Table::default();
        table.row(&[&"NAME", &"KIND", &"OUTPUT", &"PARAMETERS", &"FLOPS"]);
        for layer in &shown {
            let name = layer.name.strip_prefix(scope).unwrap_or(&layer.name);
            let cost = match layer.work {
                Work { flops: 0, .. } if !layer.work.is_complete() => "?".to_owned(),
                work => flops(work).replace("FLOPs", ""),
            };
            let parameters = format!("{:>10}", grouped(layer.parameters));
            table.row(&[&name, &layer.kind(), &layer.shape, &parameters, &cost]);
        }
        (title, table)
    }

    pub fn json(&self, opened: &Opened, summary: &Summary) -> Json<'_> {
        let profile = &self.profile;
        Json {
            signature: self.signature,
            nodes: profile.nodes,
            ops: &profile.ops,
            parameters: profile.parameters,
            optimizer_parameters: self.spare(opened, summary).optimizer,
            flops: profile.work.flops,
            flops_complete: profile.work.is_complete(),
            batch_assumed: profile.assumes_batch,
            layers: profile.layers.iter().map(|layer| LayerJson::of(self.graph, layer)).collect(),
            features: self.features.iter().map(FeatureJson::of).collect(),
        }
    }
}

fn flops(work: Work) -> String {
    let doubt = match work {
        _ if work.is_complete() => "",
        Work { has_open_branch: true, .. } => "about ",
        _ => "at least ",
    };
    format!("{doubt}{}", scaled(work.flops as f64, "FLOPs"))
}

/// What an example without the feature gets.
pub(super) fn absence(feature: &Feature) -> String {
    match &feature.kind {
        FeatureKind::Required => "required".into(),
        FeatureKind::VariableLength => "any number of values".into(),
        FeatureKind::Optional(None) => "has a default".into(),
        FeatureKind::Optional(Some(value)) => {
            format!("default {}", Abridged::new(value.elements()))
        }
    }
}

#[derive(Serialize)]
pub(super) struct Json<'s> {
    signature: Option<&'s str>,
    nodes: usize,
    ops: &'s BTreeMap<&'s str, usize>,
    parameters: u128,
    optimizer_parameters: u128,
    flops: u64,
    flops_complete: bool,
    batch_assumed: bool,
    layers: Vec<LayerJson<'s>>,
    features: Vec<FeatureJson<'s>>,
}

#[derive(Serialize)]
struct LayerJson<'s> {
    name: &'s str,
    ops: &'s [&'s str],
    output: Option<String>,
    shape: Option<Vec<Option<i64>>>,
    parameters: u128,
    flops: u64,
}

impl<'s> LayerJson<'s> {
    fn of(graph: &Graph, layer: &'s Layer) -> Self {
        let Layer { name, ops, shape, parameters, work, .. } = layer;
        let shape = Shape::dims(shape).map(|dims| dims.iter().map(|dim| dim.size()).collect());
        let output = layer.result.map(|tensor| graph.tensor_name(tensor).to_string());
        LayerJson { name, ops, output, shape, parameters: *parameters, flops: work.flops }
    }
}

#[derive(Serialize)]
struct FeatureJson<'s> {
    name: &'s str,
    #[serde(flatten)]
    type_and_shape: TypeAndShape,
    required: bool,
    /// The first elements, as the report prints them.
    default: Option<String>,
}

impl<'s> FeatureJson<'s> {
    fn of(feature: &'s Feature) -> Self {
        let default = match &feature.kind {
            FeatureKind::Optional(Some(value)) => Some(Abridged::new(value.elements()).to_string()),
            _ => None,
        };
        FeatureJson {
            name: &feature.name,
            type_and_shape: TypeAndShape::new(feature.dtype, &feature.shape),
            required: matches!(feature.kind, FeatureKind::Required),
            default,
        }
    }
}
