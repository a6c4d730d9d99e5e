//! Graphs that claim much, go deep or make no sense.

use graphdef_graph::Graph;
use graphdef_infer::{Mode, Options, infer};
use graphdef_proto::{GraphView, OpView};

use crate::control_flow::loop_variable;
use crate::notation::{build, shapes, tensor};

#[test]
fn sizes_that_overflow_are_unknown() {
    let huge = "[4611686018427387904]";
    assert_eq!(shapes(&format!("y = Tile {huge} {{4}}")), ["[?]", "[?]"]);
    assert_eq!(shapes(&format!("y = Fill {huge} []")), ["*", "*"]);
}

#[test]
fn an_absurd_number_of_outputs_is_counted_but_not_listed() {
    let bytes = build("y = Unpack * num=2000000000");
    let graph = Graph::new(GraphView::new(&bytes));
    let (inference, y) = (infer(&graph, &Options::default()), tensor(&graph, "y").node);
    assert_eq!(inference.output_count(y), Some(2_000_000_000));
    assert!(inference.outputs(y).len() < 100_000);
}

/// Each level calls the next twice with new arguments.
#[test]
fn calls_that_multiply_come_to_an_end() {
    let padding = "x".repeat(20_000);
    let level = |depth| {
        let next = format!("f{}", depth + 1);
        format!(
            "def f{depth} a -> a\nl = ExpandDims a 0 note={padding}\nr = Pack a a N=2\n\
             p = {next} l:output:0\nq = {next} r:output:0\n"
        )
    };
    let library: String = (0..40).map(level).collect();
    assert_eq!(shapes(&format!("y = f0 [3]\n{library}"))[0], "[3]");
}

#[test]
fn calls_past_the_depth_limit_are_unknown() {
    let chain = |length: usize| {
        let level = |depth| format!("def f{depth} a -> c:out0:0\nc = f{} a\n", depth + 1);
        let library: String = (0..length).map(level).collect();
        shapes(&format!("y = f0 [3]\n{library}def f{length} a -> a"))
    };
    assert_eq!(chain(30)[0], "[3]");
    assert_eq!(chain(3000)[0], "*");
}

/// A change that takes a round for each variable, past a node that reads them all.
#[test]
fn loops_that_settle_slowly_become_unknown_and_stay_true() {
    let lagging =
        |index| loop_variable(&format!("v{index}"), "[1]", &format!("v{}.in:1", index + 1));
    let all: String = (0..400).map(|index| format!("v{index} ")).collect();
    let program = (0..400).map(lagging).collect::<String>()
        + &loop_variable("v400", "[1]", "[2]")
        + &format!("all = IdentityN {all} T=float*400\ny = Identity v0");
    assert_eq!(shapes(&program)[0], "*");
}

/// A linear congruential generator, so that a failure can be repeated.
struct Choices(u64);

impl Choices {
    fn of<'a>(&mut self, options: &'a str) -> &'a str {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let options: Vec<&str> = options.split(' ').collect();
        options[(self.0 >> 33) as usize % options.len()]
    }
}

const INPUTS: &str = "* * * [] [?] [2] [0] [?,?] [2,2] [2,0,3] [?,?,?,?] [1,4,4,2] [1,2,2,2,2] \
    [9223372036854775807] [9223372036854775807,9223372036854775807] 0 1 -1 2147483647 -2147483648 \
    {} {0} {1} {-1} {1,1} {2,-2} {1,1,1,1} {1,0;0,1} big least variable list";
const NUMBERS: &str = "0 1 1 2 2 -1 3 9223372036854775807 -9223372036854775808";
const LISTS: &str = "() (1) (1,1,1,1) (1,1,1,1) (1,1,1,1,1) (0,0,0,0) (1,-1,9223372036854775807,1)";

fn random_node(op: OpView, choices: &mut Choices) -> String {
    let inputs = op.inputs().count() + choices.of("0 0 1").parse::<usize>().unwrap();
    let mut words: Vec<String> = (0..inputs).map(|_| choices.of(INPUTS).into()).collect();
    for attr in op.attrs() {
        let is_length = op.outputs().any(|output| output.number_attr() == Some(attr.name()));
        let values = match attr.type_name() {
            "int" if is_length => "0 1 2",
            "int" => NUMBERS,
            "list(int)" => LISTS,
            "bool" => "true false",
            "type" => "int32 int32 float",
            "list(type)" => "float*0 float*1 float*2",
            "shape" => "* [] [2,?]",
            "list(shape)" => "<> <[2]> <*/[2]>",
            "string" if attr.name() == "data_format" => "NHWC NCHW NDHWC",
            "string" => "SAME VALID EXPLICIT a...,b->...",
            "func" => "absent()",
            _ => continue,
        };
        words.push(format!("{}={}", attr.name(), choices.of(values)));
    }
    format!("{} {}", op.name(), words.join(" "))
}

/// Tests check for overflow, so this finds unchecked arithmetic too. `ROUNDS=100` runs longer.
#[test]
fn no_rule_panics_on_nonsense() {
    let rounds = std::env::var("ROUNDS").map_or(2, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        let mut choices = Choices(round);
        let mut program = String::from(
            "wide = Placeholder shape=[9223372036854775807]
             big = Shape wide out_type=int64
             negated = Neg big T=int64
             one = Cast 1 DstT=int64
             least = Sub negated one T=int64
             variable = VarHandleOp shape=[2,2]
             list = TensorListReserve {2} 2\n",
        );
        for (index, op) in graphdef_ops::all().enumerate() {
            program += &format!("n{index} = {}\n", random_node(op.definition(), &mut choices));
        }
        let bytes = build(&program);
        let graph = Graph::new(GraphView::new(&bytes));
        for mode in [Mode::Sharp, Mode::Import] {
            let inference = infer(&graph, &Options { mode, ..Options::default() });
            assert!(inference.conflicts().count() > 100);
        }
    }
}
