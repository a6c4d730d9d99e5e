//! Each rule of `simplify` keeps the values, applies where it should, and nowhere else.
//!
//! A line `x<2,3>` is an input and `W<2,3>`, with a capital, a constant. Both get positive values. An op
//! has `T=f32` unless it says otherwise.

use graphdef_edit::{EditError, Module, NewNode, Simplify, simplify};
use graphdef_proto::GraphView;
use graphdef_tensor::Array;
use graphdef_testing::{Named, run};

use crate::properties::edited;
use crate::simplifying::{assert_close, simplified};
use crate::text::{function, graph, names};

const CONV: &str = "strides=[1;1;1;1] padding='VALID'";

/// The graph and its feeds. An open size is fed as 7.
fn build(lines: &str, functions: &[String]) -> (Vec<u8>, Named) {
    let mut values = Named::new();
    let lines =
        lines.split(['\n', '|']).map(str::trim).map(|line| match line.split_once(['<', '=']) {
            Some((name, rest)) if !name.ends_with(' ') => {
                let sizes = rest.trim_end_matches('>').split_terminator(',');
                let dims = Vec::from_iter(sizes.map(|size| size.parse().unwrap_or(7)));
                let first = 31 * values.len();
                let numbers = (first..first + dims.iter().product::<usize>())
                    .map(|at| 0.2 + (at * 37 % 23) as f32 / 20.0);
                values
                    .push((name.into(), Array::vector(numbers.collect()).reshape(&dims).unwrap()));
                format!("{name} = Placeholder() dtype=f32 shape=<{rest}")
            }
            _ if line.contains('(') && !line.contains("T=") && !line.contains("dtype=") => {
                format!("{line} T=f32")
            }
            _ => line.to_owned(),
        });
    let bytes = graph(&Vec::from_iter(lines).join("\n"), functions);
    let (weights, feeds): (Named, Named) =
        values.into_iter().partition(|(name, _)| name.starts_with(char::is_uppercase));
    let fix = |module: &mut Module| {
        let body = module.main_mut();
        weights
            .into_iter()
            .for_each(|(name, it)| body.replace(body.find(&name).unwrap(), NewNode::constant(it)));
        Ok(())
    };
    (edited(&bytes, fix).unwrap().0, feeds)
}

/// `ops` are those that are left, in functions too, but for inputs and constants.
#[track_caller]
fn check_with(lines: &str, functions: &[String], options: Simplify, ops: &str) -> Vec<u8> {
    let (old, feeds) = build(lines, functions);
    let (new, _) = simplified(&old, &options);
    let [expected, found] =
        [&old, &new].map(|bytes| run(bytes, &[], &feeds, &["y".into()]).unwrap());
    assert_close(&found, &expected, lines);
    let left = GraphView::new(&new).all_nodes().map(|node| node.op());
    let mut left = Vec::from_iter(left.filter(|op| !["Const", "Placeholder"].contains(op)));
    left.sort_unstable();
    assert_eq!(left.join(" "), ops, "{lines}");
    assert!(simplified(&new, &options).0 == new, "{lines}");
    new
}

#[track_caller]
fn check(lines: &str, ops: &str) -> Vec<u8> {
    check_with(lines, &[], Simplify::default(), ops)
}

#[test]
fn batch_norms_fold_into_every_kind_of_linear_op() {
    let linear = [
        ("Conv2D", format!("x<2,4,4,2> | W<3,3,2,4> | c = Conv2D(x, W) {CONV}")),
        (
            "DepthwiseConv2dNative",
            format!("x<2,4,4,2> | W<3,3,2,2> | c = DepthwiseConv2dNative(x, W) {CONV}"),
        ),
        (
            "Conv2DBackpropInput",
            format!(
                "x<1,2,2,3> | W<2,2,4,3> | n = [1,3,3,4] | c = Conv2DBackpropInput(n, W, x) {CONV}"
            ),
        ),
        ("BatchMatMulV2", "x<2,2,2,3> | W<4,3> | c = BatchMatMulV2(x, W) adj_y=true".into()),
    ];
    let norms = [
        "y = FusedBatchNormV3(b, G, B, M, V) U=f32 is_training=false epsilon=0.01",
        "e = 0.01 | v = AddV2(V, e) | r = Rsqrt(v) | s = Mul(r, G) | m = Mul(M, s) | t = Sub(B, m)
         p = Mul(b, s) | y = AddV2(t, p)",
        "d = Sub(b, M) | q = RealDiv(d, V) | p = Mul(G, q) | y = Add(p, B)",
    ];
    for ((op, linear), norm) in linear.iter().flat_map(|it| norms.map(|norm| (it, norm))) {
        for bias in ["b = Identity(c)", "A<4> | b = BiasAdd(c, A)", "A<1,1,1,4> | b = AddV2(c, A)"]
        {
            let mut ops = ["BiasAdd", op];
            ops.sort_unstable();
            let new = check(
                &format!("{linear} | G<4> | B<4> | M<4> | V<4> | {bias} | {norm}"),
                &ops.join(" "),
            );
            assert!(!names(&new).contains(&"c"), "it has another value now");
        }
    }
    check(
        "x<2,3> | W<3,3> | S<3> | c = MatMul(x, W) transpose_b=true | y = Mul(c, S)",
        "Identity MatMul",
    );
    let flat = format!(
        "x<2,1,5,2> | W<1,3,2,3> | c = Conv2D(x, W) {CONV} | q = Squeeze(c) squeeze_dims=[1]"
    );
    check(&format!("{flat} | S<3> | p = Mul(q, S) | y = Relu(p)"), "Conv2D Relu Squeeze");
}

#[test]
fn a_scale_stays_unless_it_is_along_the_channels_of_a_result_that_nothing_else_reads() {
    let product = "x<3,3> | W<3,3> | c = MatMul(x, W)";
    check(&format!("{product} | S<3,1> | y = Mul(c, S)"), "MatMul Mul");
    check(&format!("{product} | S<1,1,3> | y = Mul(c, S)"), "MatMul Mul");
    check(&format!("{product} | S<3> | p = Mul(c, S) | y = Maximum(p, c)"), "MatMul Maximum Mul");
    check(&format!("{product} | S<3> | y = RealDiv(S, c)"), "MatMul RealDiv");
    check(
        &format!("{product} | S<9> | n = [9] | r = Reshape(c, n) | y = Mul(r, S)"),
        "MatMul Mul Reshape",
    );
    check("x<3,3> | W<3,1> | S<3> | c = MatMul(x, W) | y = Mul(c, S)", "MatMul Mul");
    let convolution = format!("x<1,3,3,2> | W<1,1,2,2> | G<2> | c = Conv2D(x, W) {CONV}");
    let norm = "n = FusedBatchNorm(c, G, G, G, G) is_training=false";
    check(&format!("{convolution} | {norm} | y = Add(n, n:1)"), "Add Conv2D FusedBatchNorm");
}

#[test]
fn space_to_batch_becomes_a_dilation_if_the_padding_is_same_or_valid() {
    let around = |op: &str, paddings: &str, crops: &str| {
        format!(
            "x<1,5,6,2> | W<3,3,2,2> | b = [2,2] | square = [2,2] | p = {paddings} | k = {crops}
             paddings = Reshape(p, square) T=i32 | crops = Reshape(k, square) T=i32
             s = SpaceToBatchND(x, b, paddings) | c = {op}(s, W) {CONV}
             t = BatchToSpaceND(c, b, crops) | y = Relu(t)"
        )
    };
    check(&around("Conv2D", "[2,3,2,2]", "[0,1,0,0]"), "Conv2D Relu");
    check(&around("Conv2D", "[0,1,0,0]", "[0,1,0,0]"), "Conv2D Relu");
    check(&around("Conv2D", "[4,1,2,2]", "[0,1,0,0]"), "BatchToSpaceND Conv2D Relu SpaceToBatchND");
    check(&around("Conv2D", "[1,0,0,0]", "[0,1,0,0]"), "BatchToSpaceND Conv2D Relu SpaceToBatchND");
    let depthwise = around("DepthwiseConv2dNative", "[2,3,2,2]", "[0,1,0,0]");
    check(&depthwise, "BatchToSpaceND DepthwiseConv2dNative Relu SpaceToBatchND");
}

#[test]
fn ops_go_only_if_they_change_nothing() {
    let cases = [
        ("n = [-1,3] | a = Reshape(x, n)", ""),
        ("n = [3,-1] | a = Reshape(x, n)", "Reshape "),
        ("n = Shape(x) | a = Reshape(x, n)", ""),
        ("n = [0,1] | a = Transpose(x, n)", ""),
        ("n = [1,0] | t = Transpose(x, n) | a = Transpose(t, n)", ""),
        ("n = [1,1] | a = Tile(x, n)", ""),
        ("n = [0,0] | m = [-1,-1] | a = Slice(x, n, m) Index=i32", ""),
        ("n = [0,0] | m = [-1,2] | a = Slice(x, n, m) Index=i32", "Slice "),
        ("n = [0] | m = [1] | a = StridedSlice(x, n, n, m) Index=i32 end_mask=1", ""),
        (
            "n = [0] | m = [-1] | a = StridedSlice(x, n, n, m) Index=i32 begin_mask=1 end_mask=1",
            "StridedSlice ",
        ),
        ("n = [1.0,1.0,1.0] | a = Mul(n, x)", ""),
        ("n = 0.0 | a = Sub(x, n)", ""),
        ("n = 0.0 | a = Sub(n, x)", "Neg "),
        ("n = 1.0 | a = RealDiv(n, x)", "Reciprocal "),
        ("n = 2.0 | a = Pow(x, n)", "Square "),
        ("n = [2,1,3] | o = 1.0 | f = Fill(n, o) | a = Mul(x, f)", "Mul "),
        ("n = 1 | a = Sum(x, n) keep_dims=true", "Sum "),
        (
            "n = 0 | e = ExpandDims(x, n) | m = Max(e, n) keep_dims=true | a = Squeeze(m) squeeze_dims=[0]",
            "",
        ),
        ("n = Neg(x) | a = Neg(n)", ""),
        ("n = Neg(x) | r = Relu(x) | a = Add(n, r)", "Relu Sub "),
        ("u = Unpack(x) num=3 axis=1 | a = Pack(u, u:1, u:2) N=3 axis=1", ""),
        ("u = Unpack(x) num=3 axis=1 | a = Pack(u:1, u, u:2) N=3 axis=1", "Pack Unpack "),
        (
            "n = 1 | c = ConcatV2(x, x, n) N=2 | r = Relu(x) | a = ConcatV2(r, c, n) N=2",
            "ConcatV2 Relu ",
        ),
        (
            "n = 0 | m = 1 | c = ConcatV2(x, x, n) N=2 | a = ConcatV2(c, c, m) N=2",
            "ConcatV2 ConcatV2 ",
        ),
        ("W<3,3> | n = [1,0] | t = Transpose(x, n) | a = MatMul(W, t)", "MatMul "),
        (
            "r = Relu(x) | s = Relu(x) | p = Sub(r, x) | q = Sub(x, s) | a = Maximum(p, q)",
            "Maximum Relu Sub Sub ",
        ),
    ];
    for (lines, ops) in cases {
        let mut ops = Vec::from_iter(ops.split_whitespace().chain(["Tanh"]));
        ops.sort_unstable();
        check(&format!("x<?,3> | {lines} | y = Tanh(a)"), &ops.join(" "));
    }
}

#[test]
fn constants_next_to_each_other_are_joined_with_their_signs() {
    for [add, sub] in [["Add", "Sub"], ["Mul", "RealDiv"]] {
        for (inner, outer) in [(add, add), (add, sub), (sub, add), (sub, sub)] {
            check(&format!("x<?,3> | A<3> | B<> | i = {inner}(x, A) | y = {outer}(i, B)"), inner);
        }
    }
    check("x<3> | big = 8388608.0 | up = Add(x, big) | y = Sub(up, big)", "Add Sub");
    check("x<3> | z<3> | w<3> | s = Add(x, z) | y = AddV2(w, s)", "AddN");
    check("x<3> | z<1> | w<3> | s = Add(x, z) | y = AddV2(w, s)", "Add AddV2");
}

#[test]
fn what_can_be_fed_or_would_be_large_is_not_folded() {
    check(
        "A<2> | d = PlaceholderWithDefault(A) dtype=f32 shape=<2> | y = Neg(d)",
        "Neg PlaceholderWithDefault",
    );
    check("A<2> | n = [100] | y = Tile(A, n)", "");
    check("A<2> | n = [100000] | y = Tile(A, n)", "Tile");
    check("x<?,3> | r = Relu(x) _output_shapes=[<1,3>] | y = Shape(r)", "Relu Shape");
    check("x<2,3> | r = Relu(x) | y = Shape(r)", "");
    let random =
        "n = [2] | a = RandomUniform(n) T=i32 dtype=f32 | b = RandomUniform(n) T=i32 dtype=f32";
    let (new, _) =
        simplified(&build(&format!("{random} | y = Sub(a, b)"), &[]).0, &Simplify::default());
    assert_eq!(names(&new), ["n", "a", "b", "y"]);
}

#[test]
fn a_loop_body_is_simplified_for_the_weights_that_it_is_given() {
    let arguments = "(i: i32, h: f32, w: f32, s: f32, idle: f32)";
    let functions = [
        function(&format!("cond{arguments} -> bool l:z:0"), "n = 3\nl = Less(i, n:output:0) T=i32"),
        function(
            &format!("body{arguments} -> i32 j:z:0, f32 t:y:0, f32 w, f32 s, f32 e:y:0"),
            "one = 1
             j = Add(i, one:output:0) T=i32
             c = MatMul(h, w) T=f32
             p = Mul(c:product:0, s) T=f32
             t = Sin(p:z:0) T=f32
             e = Exp(idle) T=f32",
        ),
    ];
    let lines = "x<1,32> | W<32,32> | S<32> | zero = 0 | small = 0.01 | s = Mul(S, small)
        loop = StatelessWhile(zero, x, W, s, x) T=[i32;f32;f32;f32;f32] cond=@cond body=@body
        y = Relu(loop:1)";
    let rolled = check_with(
        lines,
        &functions,
        Simplify::default(),
        "Add Less MatMul Relu Sin StatelessWhile",
    );
    assert!(rolled.len() < 2 * 32 * 32 * 4, "the old weights are gone");
    let options = Simplify { unroll: true, ..Simplify::default() };
    check_with(lines, &functions, options, "MatMul MatMul MatMul Relu Sin Sin Sin");
}

#[test]
fn a_broken_graph_is_refused() {
    for lines in ["a = Identity(b) T=f32\nb = Identity(a) T=f32", "a = Identity(gone) T=f32"] {
        let result = edited(&graph(lines, &[]), |module| simplify(module, &Simplify::default()));
        assert!(matches!(result, Err(EditError::Malformed { .. })), "{lines}");
    }
}
