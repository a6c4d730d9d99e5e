//! Devices and colocation, as import reads them.

use graphdef_graph::Graph;
use graphdef_proto::{Attr, NodeView};

use super::types::Faults;
use crate::Code;

/// The device types that may be written without `device:`.
const SHORT_TYPES: [&str; 5] = ["CPU", "GPU", "TPU", "CUSTOM", "EPU"];

/// Whether Python's `DeviceSpec` parses it.
pub(super) fn is_valid(device: &str) -> bool {
    let is_index = |text: &str| text == "*" || is_python_int(text);
    let is_type = |text: &str| SHORT_TYPES.iter().any(|name| name.eq_ignore_ascii_case(text));
    let (mut type_count, mut replica, mut task) = (0, "0", "0");
    for part in device.split('/').filter(|part| !part.is_empty()) {
        match part.split(':').collect::<Vec<_>>()[..] {
            ["", ..] | ["job", _] => {}
            ["replica", number] => replica = number,
            ["task", number] => task = number,
            [name] if is_type(name) => type_count += 1,
            [name, index] if is_type(name) && is_index(index) => type_count += 1,
            ["device", _, index] if is_index(index) => type_count += 1,
            _ => return false,
        }
    }
    type_count <= 1 && is_python_int(replica) && is_python_int(task)
}

/// `GPU` for `/job:a/device:GPU:0`, and `gpu` for `/gpu:0`.
pub(crate) fn device_type(device: &str) -> Option<&str> {
    device.split('/').find_map(|part| {
        let mut words = part.split(':');
        match words.next()? {
            "device" => words.next(),
            short => {
                SHORT_TYPES.iter().any(|name| name.eq_ignore_ascii_case(short)).then_some(short)
            }
        }
    })
}

fn is_python_int(text: &str) -> bool {
    let text = text.trim();
    let mut groups = text.strip_prefix(['+', '-']).unwrap_or(text).split('_');
    groups.all(|digits| !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_digit()))
}

/// A colocated node takes its target's device, so its own is never parsed.
pub(super) fn is_colocated(node: NodeView) -> bool {
    node.colocations().any(|target| target != node.name().as_bytes())
}

pub(super) fn check_colocation(graph: &Graph, node: NodeView, faults: &mut Faults) {
    let is_text = |item: Attr| item.str().is_some();
    match node.attr("_class") {
        None | Some(Attr::Empty | Attr::Bytes([])) => return,
        Some(Attr::List(list)) if list.items().all(is_text) => {}
        Some(_) => faults.push((Code::InvalidAttr, "attr '_class' is not a list of names".into())),
    }
    for target in node.colocations().map(String::from_utf8_lossy) {
        if graph.find(&target).is_none() {
            let message = format!("is colocated with '{target}', which is not a node");
            faults.push((Code::UnknownColocation, message));
        }
    }
}
