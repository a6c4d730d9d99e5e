//! How tensors are named. No other code takes a name apart.

use std::fmt;

use graphdef_proto::wire;

/// A name as written in a node's inputs or on a command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant's comment says what its fields mean")]
pub enum InputName<'a> {
    /// `node`
    Bare(&'a str),
    /// `node:1`
    Port(&'a str, u32),
    /// `^node`
    Control(&'a str),
    /// `node:output:1`, in a function body only. The index counts within that output argument.
    Output { node: &'a str, argument: &'a str, index: u32 },
}

impl<'a> InputName<'a> {
    /// Parses as TensorFlow's importer does: what is not well-formed, such as `x:`, `x:-1` or
    /// `^x:0`, ends up in the node's name and so matches no node.
    #[inline]
    pub fn parse(text: &'a str) -> Self {
        match split_input(text.as_bytes()) {
            (node, None) => InputName::Control(&text[text.len() - node.len()..]),
            (node, _) if node.len() == text.len() => InputName::Bare(text),
            (node, Some(port)) => InputName::Port(&text[..node.len()], port),
        }
    }

    /// Parses an input or a result of a function body.
    pub fn parse_in_function(text: &'a str) -> Self {
        match InputName::parse(text) {
            InputName::Port(head, index) if let Some((node, argument)) = head.split_once(':') => {
                InputName::Output { node, argument, index }
            }
            InputName::Bare(head) if let Some((node, argument)) = head.split_once(':') => {
                InputName::Output { node, argument, index: 0 }
            }
            other => other,
        }
    }

    /// The name of the node, without `^` or a port.
    #[inline]
    pub fn node(self) -> &'a str {
        match self {
            InputName::Bare(node)
            | InputName::Port(node, _)
            | InputName::Control(node)
            | InputName::Output { node, .. } => node,
        }
    }

    /// The same reference to another node.
    pub fn with_node<'b>(self, node: &'b str) -> InputName<'b>
    where
        'a: 'b,
    {
        match self {
            InputName::Bare(_) => InputName::Bare(node),
            InputName::Port(_, port) => InputName::Port(node, port),
            InputName::Control(_) => InputName::Control(node),
            InputName::Output { argument, index, .. } => {
                InputName::Output { node, argument, index }
            }
        }
    }
}

/// The node's name and the port, which a control input lacks. It takes bytes, to spare the index a
/// second look at each input's UTF-8.
#[inline]
pub(crate) fn split_input(input: &[u8]) -> (&[u8], Option<u32>) {
    if let Some(colon @ 1..) = input.iter().rposition(|byte| !byte.is_ascii_digit())
        && input[colon] == b':'
        && let Ok(port) = wire::text(&input[colon + 1..]).parse::<i32>()
    {
        return (&input[..colon], Some(port as u32));
    }
    input.strip_prefix(b"^").map_or((input, Some(0)), |node| (node, None))
}

impl fmt::Display for InputName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            InputName::Bare(node) => f.write_str(node),
            InputName::Port(node, port) => write!(f, "{node}:{port}"),
            InputName::Control(node) => write!(f, "^{node}"),
            InputName::Output { node, argument, index } => write!(f, "{node}:{argument}:{index}"),
        }
    }
}

/// Up to three of `candidates` that `wanted` may have been meant as, best first.
pub fn nearest_names<'a>(wanted: &str, candidates: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    const LONGEST_COMPARED: usize = 256;
    let wanted = wanted.to_lowercase();
    let tolerance = (wanted.len() / 3).clamp(1, 8);
    let distance = |name: &str| {
        let comparable =
            name.len().abs_diff(wanted.len()) <= tolerance && name.len() <= LONGEST_COMPARED;
        comparable.then(|| strsim::osa_distance(&wanted, name)).filter(|&edits| edits <= tolerance)
    };
    let mut ranked: Vec<(usize, usize, &str)> = candidates
        .filter_map(|candidate| {
            let name = candidate.to_lowercase();
            let leaf = name.rsplit('/').next().unwrap_or_default();
            // A forgotten or a surplus scope, such as `import/`, is the commonest slip.
            let surplus_scope =
                wanted.strip_suffix(&name).is_some_and(|scope| scope.ends_with('/'));
            let rank = (surplus_scope.then_some(1))
                .or_else(|| distance(&name).map(|edits| 2 * edits))
                .or_else(|| distance(leaf).map(|edits| 2 * edits + 1))
                .or_else(|| name.contains(&wanted).then_some(2 * tolerance + 2))?;
            Some((rank, candidate.len(), candidate))
        })
        .collect();
    ranked.sort_unstable();
    ranked.dedup();
    ranked.into_iter().take(3).map(|(_, _, name)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::InputName::*;
    use super::*;

    #[test]
    fn malformed_ports_stay_in_the_name() {
        assert_eq!(InputName::parse("p:00"), Port("p", 0));
        assert_eq!(InputName::parse("^p"), Control("p"));
        assert_eq!(InputName::parse("^p:0"), Port("^p", 0));
        for text in ["p:", "p:-1", "p:+0", "p:2147483648", ":0", "12", "", "é1"] {
            assert_eq!(InputName::parse(text), Bare(text));
        }
    }

    #[test]
    fn function_inputs_name_an_output_argument() {
        let parsed = InputName::parse_in_function("split:output:1");
        assert_eq!(parsed, Output { node: "split", argument: "output", index: 1 });
    }

    #[test]
    fn suggests_typos_and_missing_scopes() {
        let names = ["import/input", "logits", "weights"];
        assert_eq!(nearest_names("input", names.into_iter()), ["import/input"]);
        assert_eq!(nearest_names("lgoits", names.into_iter()), ["logits"]);
        assert_eq!(nearest_names("import/logits", names.into_iter())[0], "logits");
        assert!(nearest_names("zzz", names.into_iter()).is_empty());
    }
}
