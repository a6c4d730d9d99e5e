//! The graphs of `scripts/write_onnx_answers.py` give TensorFlow's results.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::LazyLock;

use graphdef_io::Model;
use graphdef_onnx::{OPSETS, Options};
use graphdef_tensor::Array;
use graphdef_testing::Named;

use crate::runtime::{Converted, converted};

struct Case {
    graph: Vec<u8>,
    feeds: Named,
    expected: Named,
}

static CASES: LazyLock<BTreeMap<String, Case>> = LazyLock::new(|| {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(&include_bytes!("answers.pb.gz")[..])
        .read_to_end(&mut bytes)
        .unwrap();
    let model = Model::from_bytes(bytes).unwrap();
    let cases = model.meta_graphs().into_iter().map(|meta| {
        let graph = meta.graph().unwrap();
        let constants = |scope| {
            let found = graph.nodes().filter_map(|node| {
                Some((node.name().strip_prefix(scope)?, node.attr("value")?.tensor()?))
            });
            found
                .map(|(name, it)| {
                    (name.to_owned(), Array::decode(it, usize::MAX).unwrap().into_owned())
                })
                .collect()
        };
        let case = Case {
            graph: graph.bytes().to_vec(),
            feeds: constants("fed/"),
            expected: constants("expected/"),
        };
        (String::from_iter(meta.tags()), case)
    });
    cases.collect()
});

impl Case {
    fn convert(&self, options: &Options, is_external: bool) -> Result<Converted, String> {
        let to = Vec::from_iter(self.expected.iter().map(|(name, _)| name.clone()));
        converted(&self.graph, &to, options, is_external).map_err(|error| format!("{error:?}"))
    }

    fn checked(&self, options: &Options) -> Result<Converted, String> {
        let model = self.convert(options, false)?;
        model.check(&self.feeds, &self.expected).map(|()| model)
    }
}

/// ONNX's scatters can add since opset 16, and take an extreme since 18.
fn first_opset(case: &str) -> i64 {
    let has = |parts: &[&str]| parts.iter().any(|part| case.contains(part));
    match has(&["Segment", "Scatter", "Bincount", "Ragged"]) {
        true if has(&["Max", "Min"]) => 18,
        true => 16,
        false => *OPSETS.start(),
    }
}

#[test]
fn each_case_gives_tensorflows_results() {
    let mut faults = Vec::new();
    for (name, case) in CASES.iter() {
        for opset in [first_opset(name), *OPSETS.end()] {
            let fault = case.checked(&Options { opset, ..Options::default() }).err();
            faults.extend(fault.map(|fault| format!("{name} at opset {opset}: {fault}")));
        }
    }
    assert!(CASES.len() > 300 && faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn recurrent_layers_become_their_own_ops_unless_they_mask() {
    for (name, counts) in [("lstm", [2, 1, 0]), ("gru", [0, 3, 0]), ("masked_lstm", [0, 0, 1])] {
        let model = CASES[name].checked(&Options::default()).unwrap();
        assert_eq!(["LSTM", "GRU", "Loop"].map(|op| model.count(op)), counts, "{name}");
    }
}

#[test]
fn a_loop_of_known_length_can_be_unrolled() {
    let model =
        CASES["simple_rnn"].checked(&Options { unroll: true, ..Options::default() }).unwrap();
    assert_eq!([model.count("Loop"), model.count("Tanh")], [0, 5]);
}

fn with_channels_first(named: &Named) -> Named {
    let moved = |image: &Array| {
        let (&[batch, rows, columns, channels], values) =
            (image.dims(), image.values::<f32>().unwrap())
        else {
            panic!()
        };
        let images = values.chunks(rows * columns * channels);
        let planes = images.flat_map(|image| {
            (0..channels).flat_map(move |it| image[it..].iter().step_by(channels))
        });
        Array::vector(planes.copied().collect()).reshape(&[batch, channels, rows, columns]).unwrap()
    };
    named.iter().map(|(name, image)| (name.clone(), moved(image))).collect()
}

#[test]
fn a_cnn_has_a_transpose_only_at_each_image_that_has_its_channels_last() {
    assert_eq!(CASES["flattening_cnn"].checked(&Options::default()).unwrap().count("Transpose"), 1);
    let unet = &CASES["unet"];
    assert_eq!(unet.checked(&Options::default()).unwrap().count("Transpose"), 2);
    let channels_first = vec!["x".into(), "Identity".into()];
    let model = unet.convert(&Options { channels_first, ..Options::default() }, false).unwrap();
    model.check(&with_channels_first(&unet.feeds), &with_channels_first(&unet.expected)).unwrap();
    assert_eq!(model.count("Transpose"), 0);
}

#[test]
fn weights_can_lie_in_a_file_of_their_own() {
    let unet = &CASES["unet"];
    let model = unet.convert(&Options::default(), true).unwrap();
    assert!(model.weights.len() > 3 * 3 * 16 * 16 * 4);
    model.check(&unet.feeds, &unet.expected).unwrap();
}
