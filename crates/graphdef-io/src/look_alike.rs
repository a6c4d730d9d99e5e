//! Names the files that people mistake for a graph.

use std::fmt;

use graphdef_checkpoint::is_lfs_pointer;
use graphdef_proto::wire::{self, Reader, Value};
use memchr::memmem;

use crate::container::Encoding;
use crate::plain_text::{first_field, is_plain_text};

/// A file that is not a graph: what it is, and what to do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LookAlike {
    /// The kind of file, such as "a zip archive".
    pub what: &'static str,
    /// How to get from it to a graph.
    pub next_step: &'static str,
}

impl fmt::Display for LookAlike {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "this is {}, not a TensorFlow graph; {}", self.what, self.next_step)
    }
}

const fn named(what: &'static str, next_step: &'static str) -> LookAlike {
    LookAlike { what, next_step }
}

const USE_SAVED_MODEL: &str = "the graph is in saved_model.pb beside it";
const USE_META: &str =
    "the graph is in the checkpoint's .meta file or, above variables/, in saved_model.pb";
const USE_NETRON: &str =
    "open it in Netron, or find the TensorFlow model that it was converted from";
const EXPORT_FROM_KERAS: &str = "load it in Keras and write a SavedModel with `model.export`";

const CAFFE: LookAlike = named("a Caffe model", USE_NETRON);
const LABEL_MAP: LookAlike =
    named("a label map", "it only names the classes; look for the frozen graph that came with it");
const CHECKPOINT_DATA: LookAlike = named("a checkpoint's data", USE_META);
const WIDE_TEXT: LookAlike =
    named("UTF-32 text, or UTF-16 without a byte order mark", "save it as UTF-8");

/// Each with the offset of its magic bytes.
const MAGIC: &[(usize, &[u8], LookAlike)] = &[
    (
        0,
        b"\x1f\x8b\x08",
        named("a gzip archive", "unpack it with `tar xzf` or `gunzip`, or pipe it through `zcat`"),
    ),
    // The name of the archive's first file.
    (30, b"metadata.json{\"keras_version\"", named("a .keras file", EXPORT_FROM_KERAS)),
    (0, b"PK\x03\x04", named("a zip archive (as PyTorch files are too)", "unpack it with `unzip`")),
    (0, b"PK\x05\x06", named("an empty zip archive", "download it again")),
    (257, b"ustar\x0000", named("a tar archive", "unpack it with `tar xf`")),
    (257, b"ustar  \0", named("a tar archive", "unpack it with `tar xf`")),
    (0, b"\xfd7zXZ\0", named("an xz archive", "unpack it with `tar xf` or `unxz`")),
    (0, b"\x28\xb5\x2f\xfd", named("a zstd archive", "unpack it with `tar xf` or `unzstd`")),
    (0, b"BZh", named("a bzip2 archive", "unpack it with `tar xf` or `bunzip2`")),
    (0, b"7z\xbc\xaf\x27\x1c", named("a 7-Zip archive", "unpack it with `7z x`")),
    (0, b"\x89HDF\r\n\x1a\n", named("a Keras HDF5 file", EXPORT_FROM_KERAS)),
    (0, b"\x93NUMPY", named("a NumPy array", "look for the model that came with it")),
];

/// Ends every LevelDB table, which is what a checkpoint's index is.
const TABLE_FOOTER: [u8; 8] = 0xdb47_7524_8b80_fb57_u64.to_le_bytes();

impl LookAlike {
    /// Text that does not begin with a field of any container.
    pub(crate) fn of_text(text: &[u8]) -> Option<LookAlike> {
        let has = |part: &str| memmem::find(text, part.as_bytes()).is_some();
        let start = text.trim_ascii_start();
        if is_lfs_pointer(start) {
            return Some(named("a Git LFS pointer", "fetch the real file with `git lfs pull`"));
        }
        if start.starts_with(b"<") {
            return Some(named(
                "an HTML or XML page",
                "the download went wrong: use the link to the raw file",
            ));
        }
        let is_prose =
            start.first().is_some_and(u8::is_ascii_alphanumeric) && !has("{") && !has("<");
        if is_prose
            && !start.starts_with(b"node")
            && !has("model_checkpoint_path")
            && !has("platform")
        {
            return Some(named(
                "plain text",
                "look at it with `head`: a failed download may have left a message",
            ));
        }
        Some(match first_field(text)? {
            (_, Encoding::Json) if has("\"modelTopology\"") || has("\"weightsManifest\"") => {
                named("a TensorFlow.js model", USE_NETRON)
            }
            (_, Encoding::Json) if has("\"class_name\"") => {
                named("a Keras model's JSON", EXPORT_FROM_KERAS)
            }
            (_, Encoding::Json) => named(
                "JSON of another kind",
                "only the form that `pb2txt --json` writes can be read",
            ),
            ("item" | "entry", _) => LABEL_MAP,
            ("layer" | "layers", _) => CAFFE,
            ("name" | "input", _) if has("layer") && has("top") => CAFFE,
            ("ir_version", _) => named("an ONNX model as text", USE_NETRON),
            ("model_checkpoint_path", _) => named("a list of checkpoints", USE_META),
            ("feed" | "fetch", _) => {
                named("a tf2xla configuration", "look for the graph that it belongs to")
            }
            ("model", _) if has("num_classes") => named(
                "an object detection pipeline's configuration",
                "look for the frozen graph that came with it",
            ),
            ("name" | "platform" | "backend", _)
                if has("max_batch_size") || has("platform") || has("backend") =>
            {
                named("a Triton model configuration", "the model is in a numbered folder beside it")
            }
            _ => return None,
        })
    }

    /// Formats with a signature that no graph has.
    pub(crate) fn of_binary(bytes: &[u8]) -> Option<LookAlike> {
        // A graph's own strings and weights can hold any magic bytes past its first tag.
        let begins_as_protobuf =
            matches!(bytes, [0x08 | 0x0a | 0x12 | 0x22, ..]) && Reader::new(bytes).nth(1).is_some();
        let has_magic = |offset: usize, magic: &[u8]| {
            (offset == 0 || !begins_as_protobuf)
                && bytes.get(offset..).is_some_and(|rest| rest.starts_with(magic))
        };
        let by_magic = MAGIC.iter().find(|(offset, magic, _)| has_magic(*offset, magic));
        by_magic.map(|&(_, _, look_alike)| look_alike).or_else(|| Self::of_protobuf(bytes))
    }

    /// Other messages, by their first fields.
    fn of_protobuf(bytes: &[u8]) -> Option<LookAlike> {
        let mut reader = Reader::new(bytes);
        let mut fields: Vec<(u32, Value)> =
            reader.by_ref().take(8).map(|field| (field.number, field.value)).collect();
        fields.extend(
            reader.truncated_field().map(|(number, payload)| (number, Value::Bytes(payload))),
        );
        let is_message = |wanted: u32| {
            fields
                .iter()
                .any(|field| matches!(field, (number, Value::Bytes(_)) if *number == wanted))
        };
        let has_op = |node: &[u8]| wire::bytes(node, 2).is_some();
        let is_label = |item: &[u8]| !has_op(item) && wire::varint(item, 2) > 0;
        Some(match fields[..] {
            [(1, Value::Varint(1..=20)), ..]
                if is_message(7) && wire::bytes(bytes, 2).is_none_or(is_plain_text) =>
            {
                named("an ONNX model", USE_NETRON)
            }
            [(1..=3, Value::Varint(0x1_0000..)), (2..=4, Value::Varint(0x1_0000..)), ..] => {
                named("a SavedModel's fingerprint (fingerprint.pb)", USE_SAVED_MODEL)
            }
            [(1, Value::Varint(3))] => {
                named("a TensorFlow Hub marker (tfhub_module.pb)", USE_SAVED_MODEL)
            }
            [(1, Value::Bytes(node)), ..]
                if !has_op(node) && wire::string(node, 5).starts_with('{') =>
            {
                named("Keras metadata (keras_metadata.pb)", USE_SAVED_MODEL)
            }
            [(1, Value::Bytes(first)), (1, Value::Bytes(second)), ..]
                if is_label(first) && is_label(second) =>
            {
                LABEL_MAP
            }
            // A net's name, then its layers: field 100, or 2 in the oldest models.
            [(100, Value::Bytes(layer)), ..]
            | [(1, Value::Bytes([])), (100, Value::Bytes(layer)), ..]
                if has_op(layer) =>
            {
                CAFFE
            }
            [(1, Value::Bytes(name @ [b'A'..=b'z', ..])), ..]
                if is_plain_text(name) && (is_message(100) || is_message(2)) =>
            {
                CAFFE
            }
            _ => return None,
        })
    }

    /// The best guess at bytes that fit no container.
    pub(crate) fn of_unreadable(bytes: &[u8]) -> LookAlike {
        match bytes {
            [_, _, _, _, b'T', b'F', b'L', b'3', ..] => named("a TFLite model", USE_NETRON),
            _ if bytes.ends_with(&TABLE_FOOTER) => named("a checkpoint's index", USE_META),
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => WIDE_TEXT,
            [1..=b'~', 0, 1..=b'~', 0, 1..=b'~', 0, ..]
            | [0, 1..=b'~', 0, 1..=b'~', 0, 1..=b'~', ..] => WIDE_TEXT,
            [0xff, 0xfe, ..] | [0xef, 0xbb, 0xbf, ..] | [b'\r', b'\n', ..] => named(
                "a binary file that was damaged by saving it as text",
                "get it again, and write it with -o rather than PowerShell's `>`",
            ),
            [0x80, 2..=5, ..] if bytes.ends_with(b".") => {
                named("a Python pickle", "export the model from its framework")
            }
            _ if memmem::rfind(&bytes[bytes.len().saturating_sub(1 << 16)..], b".ATTRIBUTES/")
                .is_some() =>
            {
                CHECKPOINT_DATA
            }
            _ => named(
                "unrecognised binary data (as a checkpoint's data file is)",
                "give a GraphDef, a MetaGraphDef (.meta), a SavedModel or an event file",
            ),
        }
    }
}
