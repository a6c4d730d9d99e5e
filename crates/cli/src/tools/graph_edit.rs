use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Arg, ArgAction, ArgMatches, Command};
use graphdef::{Edit, Edited, SavedModel};
use graphdef_io::saved_model_target;
use graphdef_proto::Printable;
use graphdef_tensor::files::Contents;

use crate::arrays::array_file;
use crate::destination::Destination;
use crate::editing::{binding, name_and_value, save_graph, save_saved_model, with_notes};
use crate::input::Input;
use crate::shape_option::NamedShape;
use crate::{Outcome, Tool};

const AFTER_HELP: &str = "\
Examples:
  graph-edit model.pb --bind is_training=false -o inference.pb
  graph-edit model.pb --shape input=1,224,224,3 --add-shapes -o fixed.pb
  graph-edit model.pb --strip-default-attrs | graph-check --tf 1.15
  graph-edit saved_model/ --clear-devices -o cpu_model/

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
        let opened = self.input.open()?;
        let edits =
            self.edits.0.into_iter().map(Given::into_edit).collect::<Result<Vec<Edit>>>()?;
        if let Some(folder) = self.destination.output.as_deref().and_then(saved_model_target) {
            let edited = opened.model.edit_saved_model(&edits);
            save_saved_model(&opened, with_notes(&opened, edited, SavedModel::notes)?, folder)
        } else {
            let edited = with_notes(&opened, opened.model.edit(&edits), Edited::notes)?;
            save_graph(&opened, edited, &self.destination)
        }
    }
}

/// An edit as the command line gives it. Files are read once it has been parsed.
#[derive(Clone, Debug)]
enum Given {
    Edit(Edit),
    Weights(PathBuf),
}

impl Given {
    fn into_edit(self) -> Result<Edit> {
        Ok(match self {
            Given::Edit(Edit::Bind(name, text)) => binding(&name, &text)?,
            Given::Edit(edit) => edit,
            Given::Weights(path) => match array_file(&path)?.contents()? {
                Contents::Named(arrays) => Edit::Weights(arrays),
                Contents::One(_) => bail!(
                    "{}: a .npy file has no name for its array; use --bind NAME=@FILE",
                    Printable(&path.to_string_lossy())
                ),
            },
        })
    }
}

type Parser = fn(&str) -> Result<Given, String>;

/// Each option's name, the form of its value if it has one, its help, and its meaning.
const OPTIONS: [(&str, Option<&str>, &str, Parser); 12] = [
    (
        "prefix",
        Some("P"),
        "Put all nodes, loop frames and shared names under this name scope",
        |scope| Ok(Given::Edit(Edit::Prefix(scope.into()))),
    ),
    ("rename", Some("OLD=NEW"), "Rename one node", |text| pair(text, Edit::Rename)),
    ("shape", Some("NAME=DIMS"), "Set an input's shape, such as input=1,224,224,3", |text| {
        text.parse().map(|NamedShape { name, shape }| Given::Edit(Edit::Shape(name, shape)))
    }),
    (
        "bind",
        Some("NAME=VALUE"),
        "Make a placeholder a constant, and remove the branches that this rules out",
        |text| pair(text, Edit::Bind),
    ),
    ("inline", None, "Replace each function call by the nodes of its function", |_| {
        Ok(Given::Edit(Edit::Inline))
    }),
    (
        "weights",
        Some("FILE"),
        "Replace constants by the arrays of their names in a .npz or .safetensors file",
        |path| Ok(Given::Weights(path.into())),
    ),
    (
        "rename-key",
        Some("OLD=NEW"),
        "Rename an input or an output in a SavedModel's signatures",
        |text| pair(text, Edit::RenameKey),
    ),
    ("set-tags", Some("A,B"), "Give a SavedModel's MetaGraph these tags", |tags| {
        Ok(Given::Edit(Edit::SetTags(tags.split_terminator(',').map(str::to_owned).collect())))
    }),
    (
        "strip-default-attrs",
        None,
        "Remove attrs that have their default value, for older runtimes",
        |_| Ok(Given::Edit(Edit::StripDefaultAttrs)),
    ),
    ("add-default-attrs", None, "Add the default attrs, as import_graph_def does", |_| {
        Ok(Given::Edit(Edit::AddDefaultAttrs))
    }),
    ("clear-devices", None, "Remove every node's device", |_| Ok(Given::Edit(Edit::ClearDevices))),
    ("add-shapes", None, "Record the inferred shapes in _output_shapes, for viewers", |_| {
        Ok(Given::Edit(Edit::AddShapes))
    }),
];

fn pair(text: &str, edit: fn(String, String) -> Edit) -> Result<Given, String> {
    let (name, value) = name_and_value(text)?;
    Ok(Given::Edit(edit(name, value)))
}

/// The edits in command-line order, which a derived parser would lose.
#[derive(Debug)]
struct Edits(Vec<Given>);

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
            Some(matches.indices_of(name)?.zip(matches.get_many::<Given>(name)?))
        });
        let mut edits: Vec<(usize, &Given)> = given.flatten().collect();
        edits.sort_by_key(|&(position, _)| position);
        Ok(Edits(edits.into_iter().map(|(_, edit)| edit.clone()).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|edits| *self = edits)
    }
}
