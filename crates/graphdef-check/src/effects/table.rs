//! Every registered op that reaches outside its process.

use crate::Code::{self, CallsPython, ListsFolder, ReadsFile, RunsCode, UsesNetwork, WritesFile};

/// Where an op is told what to touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Nowhere,
    Input(&'static str),
    Attr(&'static str),
}

/// Which values of its [`Place`] make an op harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unless {
    Never,
    Empty,
    /// Anything but a `file://` address is a stream of the process.
    NoFileAddress,
    /// `local://` and `bytes://` descriptors are in the process or in the attr.
    InlineDescriptor,
}

impl Unless {
    pub fn holds_for(self, value: &[u8]) -> bool {
        match self {
            Unless::Never => false,
            Unless::Empty => value.is_empty(),
            Unless::NoFileAddress => !value.starts_with(b"file://"),
            Unless::InlineDescriptor => {
                matches!(value, b"" | b"local://") || value.starts_with(b"bytes://")
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Effect {
    pub code: Code,
    pub place: Place,
    pub unless: Unless,
}

pub(super) fn effect_of(op: &str) -> Option<Effect> {
    use Place::{Attr, Input, Nowhere};
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| op.starts_with(prefix));
    let (code, place, unless) = match op.strip_prefix("Experimental").unwrap_or(op) {
        "CacheDataset" | "CacheDatasetV2" => (WritesFile, Input("filename"), Unless::Empty),
        "FixedUnigramCandidateSampler" => (ReadsFile, Attr("vocab_file"), Unless::Empty),
        "PrintV2" => (WritesFile, Attr("output_stream"), Unless::NoFileAddress),
        "DecodeProtoV2" | "EncodeProto" => {
            (ReadsFile, Attr("descriptor_source"), Unless::InlineDescriptor)
        }
        // A debug address is a folder or a gRPC server; see `Effect::code_for`.
        "DebugIdentity"
        | "DebugIdentityV2"
        | "DebugIdentityV3"
        | "DebugNanCount"
        | "DebugNumericSummary" => (WritesFile, Attr("debug_urls"), Unless::Empty),
        plain => {
            let (code, place) = match plain {
                "ReadFile" | "InitializeTableFromTextFile" | "InitializeTableFromTextFileV2" => {
                    (ReadsFile, Input("filename"))
                }
                "Restore" | "RestoreSlice" => (ReadsFile, Input("file_pattern")),
                "RestoreV2" | "DTensorRestoreV2" => (ReadsFile, Input("prefix")),
                "LoadAndRemapMatrix" => (ReadsFile, Input("ckpt_path")),
                "GenerateVocabRemapping" => (ReadsFile, Input("new_vocab_file")),
                "CSVDataset"
                | "CSVDatasetV2"
                | "FixedLengthRecordDataset"
                | "FixedLengthRecordDatasetV2"
                | "LMDBDataset"
                | "SequenceFileDataset"
                | "TFRecordDataset"
                | "TFRecordDatasetV2"
                | "TextLineDataset" => (ReadsFile, Input("filenames")),
                "LoadDataset" => (ReadsFile, Input("path")),
                "SnapshotChunkDataset" => (ReadsFile, Input("chunk_file")),
                "SnapshotDatasetReader" => (ReadsFile, Input("shard_dir")),
                "SqlDataset" => (ReadsFile, Input("data_source_name")),
                "ImmutableConst" => (ReadsFile, Attr("memory_region_name")),
                "RecordInput" => (ReadsFile, Attr("file_pattern")),
                "Skipgram" => (ReadsFile, Attr("filename")),
                "SnapshotNestedDatasetReader" => (ReadsFile, Nowhere),
                _ if starts(&[
                    "ReaderRead",
                    "FixedLengthRecordReader",
                    "LMDBReader",
                    "TFRecordReader",
                    "TextLineReader",
                    "WholeFileReader",
                ]) =>
                {
                    (ReadsFile, Nowhere)
                }

                "WriteFile" | "Save" | "SaveSlices" | "DatasetToTFRecord" => {
                    (WritesFile, Input("filename"))
                }
                "SaveV2" => (WritesFile, Input("prefix")),
                "MergeV2Checkpoints" => (WritesFile, Input("destination_prefix")),
                "SaveDataset" | "SaveDatasetV2" | "SnapshotDataset" | "SnapshotDatasetV2" => {
                    (WritesFile, Input("path"))
                }
                "CreateSummaryFileWriter" => (WritesFile, Input("logdir")),
                "CreateSummaryDbWriter" => (WritesFile, Input("db_uri")),
                "CalibrationStatisticsSaver" => (WritesFile, Attr("output_file_path")),
                "DumpTensor" => (WritesFile, Attr("log_dir_path")),
                "ImportEvent"
                | "FlushSummaryWriter"
                | "CloseSummaryWriter"
                | "StatsAggregatorSetSummaryWriter"
                | "StoreMinibatchStatisticsInFdo" => (WritesFile, Nowhere),
                _ if op.starts_with("Write") && op.ends_with("Summary") => (WritesFile, Nowhere),

                "MatchingFiles" => (ListsFolder, Input("pattern")),
                "MatchingFilesDataset" => (ListsFolder, Input("patterns")),
                "ListSnapshotChunksDataset" => (ListsFolder, Input("snapshot_path")),

                "Rpc" | "TryRpc" | "DistributedSave" => (UsesNetwork, Input("address")),
                _ if starts(&["DataServiceDataset", "RegisterDataset"]) => {
                    (UsesNetwork, Input("address"))
                }
                "RpcClient" | "RpcServer" => (UsesNetwork, Input("server_address")),
                "RemoteCall" => (UsesNetwork, Input("target")),
                "IgniteDataset" => (UsesNetwork, Input("host")),
                "KafkaDataset" => (UsesNetwork, Input("servers")),
                "KinesisDataset" => (UsesNetwork, Input("stream")),
                "Send" | "_Send" | "_HostSend" => (UsesNetwork, Attr("recv_device")),
                "Recv" | "_Recv" | "_HostRecv" => (UsesNetwork, Attr("send_device")),
                "RpcCall"
                | "RpcServerStart"
                | "WorkerHeartbeat"
                | "FileSystemSetConfiguration"
                | "ConnectTPUEmbeddingHosts" => (UsesNetwork, Nowhere),
                _ if starts(&["Collective", "GcsConfigure"]) => (UsesNetwork, Nowhere),
                _ if op.contains("BigQuery") || op.contains("Bigtable") => (UsesNetwork, Nowhere),

                "PyFunc" | "PyFuncStateless" | "EagerPyFunc" => (CallsPython, Nowhere),

                // These carry a graph or a program that no check sees into, or start ffmpeg.
                "DatasetFromGraph"
                | "DeserializeIterator"
                | "RemoteFusedGraphExecute"
                | "MlirPassthroughOp"
                | "XlaCallModule"
                | "XlaCustomCall"
                | "XlaCustomCallV2"
                | "_TPUCompileMlir"
                | "_XlaHostComputeMlir"
                | "DecodeAudio"
                | "DecodeAudioV2"
                | "DecodeVideo"
                | "EncodeAudio"
                | "EncodeAudioV2" => (RunsCode, Nowhere),
                _ => return None,
            };
            (code, place, Unless::Never)
        }
    };
    // A custom op that only shares a prefix with these is reported as unknown instead.
    graphdef_ops::lookup(op).map(|_| Effect { code, place, unless })
}

impl Effect {
    /// TensorFlow's file ops take the addresses of servers too.
    pub fn code_for(self, values: &[&[u8]]) -> Code {
        const SCHEMES: [&str; 8] = ["grpc", "http", "https", "gs", "s3", "hdfs", "viewfs", "az"];
        let is_remote = |value: &&[u8]| {
            let rest = |scheme: &&str| value.strip_prefix(scheme.as_bytes());
            SCHEMES.iter().filter_map(rest).any(|rest| rest.starts_with(b"://"))
        };
        if values.iter().any(is_remote) { UsesNetwork } else { self.code }
    }
}

/// What an op with this effect does, in words.
pub(super) fn deed(code: Code) -> &'static str {
    match code {
        Code::ReadsFile => "reads a file",
        Code::WritesFile => "writes a file",
        Code::ListsFolder => "lists a folder",
        Code::UsesNetwork => "uses the network",
        Code::CallsPython => "calls Python",
        _ => "runs code that cannot be checked",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_exists_in_its_op() {
        for op in graphdef_ops::all() {
            let definition = op.definition();
            let exists = match effect_of(op.name()).map(|effect| effect.place) {
                Some(Place::Input(name)) => definition.inputs().any(|arg| arg.name() == name),
                Some(Place::Attr(name)) => definition.attr(name).is_some(),
                Some(Place::Nowhere) | None => true,
            };
            assert!(exists, "{}", op.name());
        }
    }

    /// Catches the new ops of a regenerated registry.
    #[test]
    fn every_op_that_takes_a_path_or_an_address_has_an_effect() {
        let words =
            "file filename filenames path dir directory logdir address url urls uri servers token";
        let sounds_external =
            |name: &str| name.split('_').any(|word| words.split(' ').any(|w| w == word));
        let overlooked = graphdef_ops::all().filter(|op| {
            let definition = op.definition();
            let inputs = definition
                .inputs()
                .filter(|arg| arg.fixed_type() == Some(graphdef_proto::DataType::STRING));
            let attrs = definition.attrs().filter(|attr| attr.type_name().contains("string"));
            let mut names = inputs.map(|arg| arg.name()).chain(attrs.map(|attr| attr.name()));
            names.any(sounds_external) && effect_of(op.name()).is_none()
        });
        let overlooked: Vec<&str> = overlooked.map(|op| op.name()).collect();
        assert_eq!(overlooked, [""; 0]);
    }
}
