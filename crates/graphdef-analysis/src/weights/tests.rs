use graphdef_io::Model;

use super::*;

fn checkpoint(name: &str) -> Checkpoint {
    Checkpoint::open(format!("../../tests/fixtures/{name}")).unwrap()
}

/// A line for each variable of the graph.
fn outcomes(text: String, checkpoint_name: &str) -> Vec<String> {
    let (model, checkpoint) = (Model::from_bytes(text).unwrap(), checkpoint(checkpoint_name));
    let weights = Weights::of(&Graph::new(model.select(None).unwrap().graph), None, &checkpoint);
    let describe = |outcome: &Result<Tie, TieFault>| match outcome {
        Ok(tie) => format!("{}: {}", tie.name, tie.read().unwrap()),
        Err(fault) => format!("{}: {}", fault.name, fault.mismatch),
    };
    weights.outcomes.iter().map(describe).collect()
}

fn variable(name: &str, dims: &[usize]) -> String {
    let dims: String = dims.iter().map(|size| format!("dim {{ size: {size} }}")).collect();
    format!(
        "node {{ name: '{name}' op: 'VariableV2' attr {{ key: 'dtype' value {{ type: DT_FLOAT }} }}
           attr {{ key: 'shape' value {{ shape {{ {dims} }} }} }} }}"
    )
}

/// A saver in the scope `scope` that restores `target` through the op `through`.
fn saver(scope: &str, target: &str, [key, slice]: [&str; 2], through: &str) -> String {
    let constant = |name, text| {
        format!(
            "node {{ name: '{scope}/{name}' op: 'Const'
               attr {{ key: 'value' value {{ tensor {{ dtype: DT_STRING string_val: '{text}' }} }} }} }}"
        )
    };
    constant("key", key)
        + &constant("slice", slice)
        + &format!(
            "node {{ name: '{scope}/r' op: 'RestoreV2' input: ['file', '{scope}/key', '{scope}/slice']
               attr {{ key: 'dtypes' value {{ list {{ type: DT_FLOAT }} }} }} }}
             node {{ name: '{scope}/v' op: '{through}' input: '{scope}/r' }}
             node {{ name: '{scope}/a' op: 'Assign' input: ['{target}', '{scope}/v'] }}
             node {{ name: '{scope}/restore_all' op: 'NoOp' input: '^{scope}/a' }}"
        )
}

#[test]
fn a_saver_goes_before_names() {
    let text = [
        variable("wide", &[1, 2]) + &saver("a", "wide", ["emb", "100 2 1,1:-"], "Identity"),
        variable("flat", &[6]) + &saver("b", "flat", ["wide", ""], "Reshape"),
        variable("turned", &[3, 2]) + &saver("c", "turned", ["wide", ""], "Identity"),
        variable("negated", &[2, 3]) + &saver("d", "negated", ["wide", ""], "Neg"),
        variable("emb", &[100, 2]),
    ];
    let expected = [
        "wide: float32 [1,2] {0.0, 0.25}",
        "flat: float32 [6] {-0.5, -0.25, 0.0, 0.25, 0.5, 0.75}",
        "turned: it has the shape [3,2], and the checkpoint's 'wide' has [2,3]",
        "negated: the saver computes its value, and does not copy it from the checkpoint",
        "emb: the saver does not restore it",
    ];
    assert_eq!(outcomes(text.concat(), "kinds/v2"), expected);
}

#[test]
fn without_a_saver_names_and_shapes_decide() {
    let text = [
        variable("wide/part_1", &[2, 2]),
        variable("wide/part_0", &[2, 1]),
        variable("emb/part_1", &[50, 2]),
        variable("half", &[3]),
        variable("word", &[]),
    ];
    let expected = [
        "wide/part_1: float32 [2,2] {-0.25, 0.0, 0.5, 0.75}",
        "wide/part_0: float32 [2,1] {-0.5, 0.25}",
        "emb/part_1: the checkpoint has no 'emb/part_1'",
        "half: it is float32, and the checkpoint's 'half' is float16",
        "word: the checkpoint has no 'word'; did you mean 'words'?",
    ];
    assert_eq!(outcomes(text.concat(), "kinds/v1"), expected);
}

#[test]
fn the_object_graph_knows_the_names_of_its_variables() {
    let found = outcomes(variable("head/bias", &[2]), "dense/variables/variables");
    assert_eq!(found, ["head/bias: float32 [2] {-0.5, -0.25}"]);
}

#[test]
fn roles_are_the_same_with_and_without_the_graph() {
    let model = Model::open("../../tests/fixtures/trained").unwrap();
    let (selection, checkpoint) =
        (model.select(None).unwrap(), model.checkpoint().unwrap().unwrap());
    let graph = Graph::new(selection.graph);
    for graph in [None, Some((&graph, selection.meta_graph))] {
        let list = catalog(checkpoint, graph);
        let roles: Vec<String> = list.iter().map(|it| format!("{} {}", it.name, it.role)).collect();
        assert_eq!(
            roles,
            ["b weight", "global_step optimizer", "w weight", "w/Momentum optimizer"]
        );
    }
}
