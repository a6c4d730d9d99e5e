use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Command};
use graphdef_edit::passes::{self, Edit};

use crate::arrays::value_in_file;
use crate::destination::Destination;
use crate::editing::{Gate, edit_and_write};
use crate::input::Input;
use crate::shape_option::NamedShape;
use crate::{Outcome, Tool};

const AFTER_HELP: &str = "\
Examples:
  graph-edit model.pb --bind is_training=false -o inference.pb
  graph-edit model.pb --shape input=1,224,224,3 --add-shapes -o fixed.pb
  graph-edit model.pb --strip-default-attrs | graph-check --tf 1.15

Exit codes:
  0  done
  1  an unknown or unusable name, or edits that would break the graph
  2  bad usage, unreadable input or a failed write";

/// Rewrite a graph safely, applying the edits in the order given
#[derive(clap::Parser, Debug)]
#[command(name = "graph-edit", version, after_help = AFTER_HELP)]
pub struct GraphEdit {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    edits: Edits,

    #[command(flatten)]
    destination: Destination,
}

impl Tool for GraphEdit {
    fn run(self) -> Result<Outcome> {
        edit_and_write(&self.input.open()?, &self.destination, Gate::Check, |module, report| {
            passes::apply(module, &self.edits.0, &mut report.notes)
        })
    }
}

type Parser = fn(&str) -> Result<Edit, String>;

/// Each option's name, the form of its value if it has one, its help, and its meaning.
const OPTIONS: [(&str, Option<&str>, &str, Parser); 9] = [
    (
        "prefix",
        Some("P"),
        "Put all nodes, frames and shared state under this name scope",
        |scope| Ok(Edit::Prefix(scope.into())),
    ),
    ("rename", Some("OLD=NEW"), "Rename one node", |text| pair(text, Edit::Rename)),
    ("shape", Some("NAME=DIMS"), "Set an input's shape, such as input=1,224,224,3", |text| {
        text.parse().map(|NamedShape { name, shape }| Edit::Shape(name, shape))
    }),
    (
        "bind",
        Some("NAME=VALUE"),
        "Make a placeholder a constant, and remove the branches that this rules out",
        |text| match pair(text, Edit::Bind)? {
            Edit::Bind(name, value) => match value_in_file(&name, &value) {
                Ok(Some(array)) => Ok(Edit::BindArray(name, array)),
                Ok(None) => Ok(Edit::Bind(name, value)),
                Err(error) => Err(format!("{error:#}")),
            },
            other => Ok(other),
        },
    ),
    ("inline", None, "Replace each call by the nodes of its function", |_| Ok(Edit::Inline)),
    (
        "strip-default-attrs",
        None,
        "Remove attrs that have their default value, for older runtimes",
        |_| Ok(Edit::StripDefaultAttrs),
    ),
    ("add-default-attrs", None, "Add the default attrs, as import_graph_def does", |_| {
        Ok(Edit::AddDefaultAttrs)
    }),
    ("clear-devices", None, "Remove every node's device", |_| Ok(Edit::ClearDevices)),
    ("add-shapes", None, "Record the inferred shapes in _output_shapes, for viewers", |_| {
        Ok(Edit::AddShapes)
    }),
];

fn pair(text: &str, edit: fn(String, String) -> Edit) -> Result<Edit, String> {
    let (name, value) = text.split_once('=').ok_or("write a name, then =, then a value")?;
    Ok(edit(name.into(), value.into()))
}

/// The edits in command-line order, which a derived parser would lose.
#[derive(Debug)]
struct Edits(Vec<Edit>);

impl clap::Args for Edits {
    fn augment_args(command: Command) -> Command {
        let arguments = OPTIONS.map(|(name, value_name, help, parser)| {
            let argument =
                Arg::new(name).long(name).help(help).action(ArgAction::Append).value_parser(parser);
            match value_name {
                Some(value_name) => argument.value_name(value_name),
                None => argument.num_args(0).default_missing_value(""),
            }
        });
        command.args(arguments)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Edits {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = OPTIONS.iter().filter_map(|(name, ..)| {
            Some(matches.indices_of(name)?.zip(matches.get_many::<Edit>(name)?))
        });
        let mut edits: Vec<(usize, &Edit)> = given.flatten().collect();
        edits.sort_by_key(|&(position, _)| position);
        Ok(Edits(edits.into_iter().map(|(_, edit)| edit.clone()).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|edits| *self = edits)
    }
}
