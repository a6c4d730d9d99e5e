use crate::notation::shapes;

/// The nodes around one variable of a version 1 loop. `NAME.in:1` enters the body, `next` leaves
/// it, and `NAME` is the result.
pub fn loop_variable(name: &str, start: &str, next: &str) -> String {
    format!(
        "{name}.enter = Enter {start} frame_name=loop
         {name}.merge = Merge {name}.enter {name}.next N=2
         {name}.in = Switch {name}.merge []
         {name} = Exit {name}.in
         {name}.next = NextIteration {next}
        "
    )
}

#[test]
fn a_steady_variable_keeps_its_shape() {
    let program = loop_variable("y", "[2,3]", "body") + "body = Tanh y.in:1";
    assert_eq!(shapes(&program), ["[2,3]", "*"]);
}

#[test]
fn a_variable_loses_what_changes() {
    let with_body = |body: &str| shapes(&(loop_variable("y", "[2,3]", "body") + body));
    assert_eq!(with_body("body = Tile y.in:1 {2,1}")[0], "[?,3]");
    assert_eq!(with_body("body = ExpandDims y.in:1 0")[0], "*");
    assert_eq!(with_body("body = Custom y.in:1")[0], "*");
}

#[test]
fn a_change_reaches_variables_that_lag_behind() {
    let program = loop_variable("y", "[1]", "b.in:1")
        + &loop_variable("b", "[1]", "a.in:1")
        + &loop_variable("a", "[1]", "longer")
        + "longer = Tile a.in:1 {2}";
    assert_eq!(shapes(&program)[0], "[?]");
}

#[test]
fn a_counter_is_no_constant() {
    let program = loop_variable("i", "{1}", "more") + "more = AddV2 i.in:1 1\ny = Fill i []";
    assert_eq!(shapes(&program)[0], "[?]");
}

#[test]
fn a_conflict_of_the_first_guess_alone_is_dropped() {
    let program =
        loop_variable("a", "[1]", "longer") + "longer = Tile a.in:1 {2}\ny = Reshape a {4}";
    assert_eq!(shapes(&program), ["[4]", "[4]"]);
}

#[test]
fn branches_keep_what_they_share() {
    assert_eq!(shapes("y = Merge [2,3] [2,4] N=2"), ["[2,?] []", "[2,?] []"]);
}
