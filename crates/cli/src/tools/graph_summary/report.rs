//! The summary for people: one screen, unless all is asked for.

use std::io::{self, Write};

use graphdef_analysis::summary::{Scope, Summary};
use graphdef_graph::{InputKind, Role, Signature, Weight};
use graphdef_infer::Cost;
use graphdef_proto::Printable;
use graphdef_proto::wording::{byte_size, counted, grouped, scaled};

use graphdef::SignatureError;

use super::model::{Model, absence};
use crate::input::Opened;
use crate::table::Table;

const SHOWN_TENSORS: usize = 10;
const SHOWN_SIGNATURES: usize = 3;
const SHOWN_FEATURES: usize = 20;
const SHOWN_SCOPES: usize = 5;
const SHOWN_DEVICES: usize = 5;
const LINE_WIDTH: usize = 100;

pub(super) fn write(
    out: &mut Vec<u8>,
    opened: &Opened,
    summary: &Summary,
    model: Option<&Model>,
    all: bool,
) -> io::Result<()> {
    let mut report = Report { out, summary, all };
    report.heading(opened)?;
    if summary.is_declared() {
        report.signatures()?;
    } else if summary.meta_graph.is_some_and(|meta| meta.has_object_graph()) {
        writeln!(report.out, "\nNo inputs or outputs: {}", SignatureError::NoneSaved)?;
    } else {
        report.inputs()?;
        report.outputs()?;
    }
    model.iter().try_for_each(|model| report.features(model))?;
    let only_model = model.filter(|model| model.differs_from_file);
    if only_model.is_none() || !summary.is_declared() || all {
        report.other_ends()?;
    }
    if only_model.is_none() {
        report.contents()?;
    }
    match model {
        Some(model) => report.model(opened, model)?,
        None => report.cost()?,
    }
    if let Some(model) = only_model {
        report.model_ops(model)?;
    } else {
        report.scopes()?;
        report.devices()?;
        report.ops()?;
    }
    report.invalid_inputs(opened)
}

struct Report<'r> {
    out: &'r mut Vec<u8>,
    summary: &'r Summary<'r, 'r>,
    all: bool,
}

impl Report<'_> {
    fn limit(&self, usual: usize) -> usize {
        if self.all { usize::MAX } else { usual }
    }

    /// A titled table of the first few `items`.
    fn section<T>(
        &mut self,
        title: &str,
        items: &[T],
        usual: usize,
        mut row: impl FnMut(&mut Table, &T),
    ) -> io::Result<()> {
        writeln!(self.out, "\n{title}")?;
        let mut table = Table::default();
        items.iter().take(self.limit(usual)).for_each(|item| row(&mut table, item));
        table.write(self.out, "  ")?;
        match items.len().saturating_sub(self.limit(usual)) {
            0 if items.is_empty() => writeln!(self.out, "  none"),
            0 => Ok(()),
            more => writeln!(self.out, "  and {} more (--all)", grouped(more)),
        }
    }

    fn heading(&mut self, opened: &Opened) -> io::Result<()> {
        let Summary { graph, meta_graph, .. } = self.summary;
        let model = opened.stored();
        let mut parts = vec![
            format!("{} ({})", model.container(), model.encoding()),
            byte_size(model.bytes().len() as u64),
        ];
        parts.push(format!("producer {}", graph.versions().producer));
        parts.extend(
            meta_graph
                .map(|meta| meta.tensorflow_version())
                .filter(|version| !version.is_empty())
                .map(|version| format!("TensorFlow {version}")),
        );
        let tags_of =
            |meta: graphdef_proto::MetaGraphView| meta.tags().collect::<Vec<_>>().join(",");
        parts.extend(
            meta_graph
                .map(tags_of)
                .filter(|tags| !tags.is_empty())
                .map(|tags| format!("tags {tags}")),
        );
        let others: Vec<String> = model
            .meta_graphs()
            .into_iter()
            .map(tags_of)
            .filter(|tags| Some(tags) != meta_graph.map(tags_of).as_ref())
            .collect();
        parts.extend(
            (!others.is_empty()).then(|| format!("also has --tags {}", others.join(" and "))),
        );
        writeln!(self.out, "{opened}: {}", Printable(&parts.join(", ")))
    }

    fn signatures(&mut self) -> io::Result<()> {
        let summary = self.summary;
        let signatures = &summary.interface.signatures;
        let (shown, others) =
            signatures.split_at(signatures.len().min(self.limit(SHOWN_SIGNATURES)));
        for Signature { key, inputs, outputs } in shown {
            let entries: Vec<_> = inputs
                .iter()
                .map(|entry| ("input", entry))
                .chain(outputs.iter().map(|entry| ("output", entry)))
                .collect();
            self.section(
                &format!("Signature {}", Printable(key)),
                &entries,
                usize::MAX,
                |table, &(side, entry)| {
                    let (dtype, shape) = summary.declared(entry);
                    table.row(&[
                        &side,
                        &entry.key,
                        &entry.name,
                        &dtype,
                        shape,
                        &if entry.tensor.is_none() { "not in the graph" } else { "" },
                    ]);
                },
            )?;
        }
        if !others.is_empty() {
            writeln!(self.out, "\nMore signatures (--all)")?;
            self.wrapped(others.iter().map(|signature| Printable(&signature.key).to_string()))?;
        }
        Ok(())
    }

    fn inputs(&mut self) -> io::Result<()> {
        let summary = self.summary;
        let inputs = summary.inputs(self.all);
        self.section("Inputs", &inputs, SHOWN_TENSORS, |table, input| {
            let kind = input.kind.and_then(|kind| match kind {
                InputKind::Required => None,
                InputKind::Optional => Some("optional".to_owned()),
                InputKind::Queue => Some("from a queue unless fed".to_owned()),
                InputKind::Iterator => Some("from an iterator unless fed".to_owned()),
            });
            let purpose = input.role.map(|role| {
                if role == Role::Unused {
                    "unused".into()
                } else {
                    format!("only for the {}", role.name())
                }
            });
            let remark = kind.into_iter().chain(purpose).collect::<Vec<_>>().join(", ");
            table.row(&[
                &summary.graph.tensor_name(input.tensor),
                &input.dtype,
                input.shape,
                &remark,
            ]);
        })
    }

    fn outputs(&mut self) -> io::Result<()> {
        let summary = self.summary;
        self.section("Likely outputs", &summary.outputs(false), SHOWN_TENSORS, |table, output| {
            let (name, op) =
                (summary.graph.tensor_name(output.tensor), summary.graph.op(output.tensor.node));
            table.row(&[&name, &output.dtype, output.shape, &op]);
        })
    }

    fn other_ends(&mut self) -> io::Result<()> {
        let Summary { graph, interface, .. } = self.summary;
        if interface.other_ends.is_empty() {
            return Ok(());
        }
        if self.all {
            let mut ends = interface.other_ends.clone();
            ends.sort_by_key(|&(_, role)| role);
            return self.section(
                "Other nodes that nothing reads",
                &ends,
                usize::MAX,
                |table, &(id, role)| table.row(&[&role.name(), &graph.name(id), &graph.op(id)]),
            );
        }
        writeln!(self.out, "\nOther nodes that nothing reads (--all)")?;
        let counts = self.summary.other_ends().into_iter();
        self.wrapped(counts.map(|(role, count)| format!("{} {}", grouped(count), role.name())))
    }

    fn contents(&mut self) -> io::Result<()> {
        let Summary { census, counts, .. } = self.summary;
        writeln!(self.out, "\nContents")?;
        let inside = if counts.function_nodes > 0 {
            format!(" of {}", counted(counts.function_nodes, "node"))
        } else {
            String::new()
        };
        self.wrapped([
            counted(counts.nodes, "node"),
            counted(counts.functions, "function") + &inside,
            counted(counts.loops, "loop"),
            counted(counts.conditionals, "conditional"),
        ])?;
        self.wrapped([
            counted(counts.constants, "constant"),
            counted(counts.variables, "variable"),
            counted(counts.identities, "identity"),
            counted(counts.control_edges, "control edge"),
        ])?;
        let weights = [(census.all_constants(), "constants"), (census.variables, "variables")];
        let held = weights
            .into_iter()
            .filter(|(weight, place)| weight.parameters > 0 || *place == "constants");
        self.wrapped(held.map(|(Weight { parameters, bytes }, place)| {
            format!(
                "{} in {place} ({})",
                counted(parameters, "parameter"),
                scaled(bytes as f64, "B")
            )
        }))
    }

    fn features(&mut self, model: &Model) -> io::Result<()> {
        if model.features.is_empty() {
            return Ok(());
        }
        self.section("Features of each tf.Example", &model.features, SHOWN_FEATURES, |table, it| {
            table.row(&[&it.name, &it.dtype, &it.shape, &absence(it)])
        })
    }

    fn model(&mut self, opened: &Opened, model: &Model) -> io::Result<()> {
        match model.signature {
            Some(key) => writeln!(self.out, "\nModel of {}", Printable(key))?,
            None => writeln!(self.out, "\nModel")?,
        }
        for line in model.facts(opened, self.summary) {
            writeln!(self.out, "  {line}")?;
        }
        if !model.has_layers {
            return writeln!(self.out, "  too large for a short table of layers; --all lists them");
        } else if model.profile.layers.is_empty() {
            return Ok(());
        }
        let (title, table) = model.layers(self.all);
        writeln!(self.out, "\n{title}")?;
        table.write(self.out, "  ")
    }

    fn model_ops(&mut self, model: &Model) -> io::Result<()> {
        let mut ops = Vec::from_iter(&model.profile.ops);
        ops.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        writeln!(self.out, "\nOps of the model (--as-stored shows the whole file)")?;
        self.wrapped(ops.iter().map(|(op, count)| format!("{count} {}", Printable(op))))
    }

    /// Of running each stored node once.
    fn cost(&mut self) -> io::Result<()> {
        let Cost { flops, unknown_ops } = self.summary.cost();
        let unknown = counted(unknown_ops, "op");
        match (flops, unknown_ops) {
            (_, 0) => writeln!(self.out, "  {}", scaled(flops as f64, "FLOPs")),
            (0, _) => writeln!(
                self.out,
                "  FLOPs unknown: {unknown} of unknown cost{}",
                self.shape_hint()
            ),
            _ => writeln!(
                self.out,
                "  at least {}, with {unknown} of unknown cost{}",
                scaled(flops as f64, "FLOPs"),
                self.shape_hint()
            ),
        }
    }

    fn shape_hint(&self) -> &'static str {
        if self.summary.has_open_input() { " (--shape sets an input's size)" } else { "" }
    }

    fn scopes(&mut self) -> io::Result<()> {
        let mut scopes = self.summary.scopes("");
        if scopes.iter().all(|scope| scope.name.is_empty()) {
            return Ok(());
        }
        let mut inner = self.summary.scopes_in_dominant(&scopes[0]);
        inner.truncate(self.limit(SHOWN_SCOPES - 1));
        let shown = SHOWN_SCOPES + inner.len() / 2;
        scopes.splice(1..1, inner);
        self.section("Largest scopes", &scopes, shown, |table, scope: &Scope| {
            let name = if scope.name.is_empty() { "(no scope)" } else { scope.name };
            let flops = match scope.cost {
                Cost { flops: 0, .. } => String::new(),
                Cost { flops, unknown_ops } => format!(
                    "{}{}",
                    if unknown_ops > 0 { "at least " } else { "" },
                    scaled(flops as f64, "FLOPs")
                ),
            };
            let parameters = counted(scope.weight.parameters, "parameter");
            table.row(&[
                &name,
                &counted(scope.nodes, "node"),
                &parameters,
                &format!("{} of the file", byte_size(scope.file_bytes)),
                &flops,
            ]);
        })
    }

    fn devices(&mut self) -> io::Result<()> {
        let devices = Vec::from_iter(&self.summary.census.devices);
        if devices.is_empty() {
            return Ok(());
        }
        self.section("Devices", &devices, SHOWN_DEVICES, |table, (device, count)| {
            table.row(&[device, &counted(**count, "node")])
        })
    }

    fn ops(&mut self) -> io::Result<()> {
        let census = &self.summary.census;
        let ops = census.ranked_ops(true);
        if ops.is_empty() {
            return Ok(());
        }
        writeln!(
            self.out,
            "\nOps{}",
            if census.ops_in_functions.is_empty() { "" } else { ", with those in functions" }
        )?;
        self.wrapped(ops.iter().map(|(op, count)| format!("{count} {}", Printable(op))))
    }

    fn invalid_inputs(&mut self, opened: &Opened) -> io::Result<()> {
        let Summary { graph, invalid_inputs, .. } = self.summary;
        if invalid_inputs.is_empty() {
            return Ok(());
        } else if !self.all && opened.model.is_opencv_config() {
            let count = counted(invalid_inputs.len(), "input");
            return writeln!(self.out, "\nLeft to the .pb file: {count} of nodes (--all)");
        }
        self.section(
            "Invalid inputs, which name no node",
            invalid_inputs,
            SHOWN_TENSORS,
            |table, &(id, input)| {
                table.row(&[&format!("'{input}'"), &format!("of node '{}'", graph.name(id))]);
            },
        )
    }

    /// Items with commas between them, on as many indented lines as they need.
    fn wrapped(&mut self, items: impl IntoIterator<Item = String>) -> io::Result<()> {
        let mut line = String::from(" ");
        for item in items {
            if line.len() > 1 && line.len() + item.len() + 2 > LINE_WIDTH {
                writeln!(self.out, "{}", std::mem::replace(&mut line, " ".into()))?;
            }
            line.extend([" ", &item, ","]);
        }
        writeln!(self.out, "{}", line.trim_end_matches(','))
    }
}
