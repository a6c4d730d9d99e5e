//! Takes known values into functions: opens the calls and the branches that they decide, and gives
//! loops and undecided conditionals variants of their functions.

use foldhash::HashMap;
use graphdef_eval::{case_branch, truth};
use graphdef_graph::{CallSite, Flow, NodeId, Tensor};
use graphdef_ops::is_branching;
use graphdef_proto::NodeView;
use graphdef_tensor::Array;

use super::super::inline::Outcome;
use super::super::naming::retarget;
use super::{Known, Walk};
use crate::module::{FunctionId, Functions};
use crate::{Body, EditError, Note};

/// How deep variants nest. Below that a function stays as it is, and computes the same.
const DEEPEST_VARIANT: usize = 24;

/// The known arguments of a function, by position.
type Arguments<'a> = Vec<(usize, Known<'a>)>;

pub(super) struct Variants {
    /// For each stored function, whether it or one that it calls has a conditional.
    has_conditional: Vec<bool>,
    made: HashMap<FunctionId, Vec<Variant>>,
}

struct Variant {
    arguments: Vec<(usize, Array<'static>)>,
    /// `None` if those arguments decide nothing.
    function: Option<FunctionId>,
}

impl Variants {
    pub fn new(functions: &Functions) -> Self {
        let is_conditional =
            |node: NodeView| is_branching(node.op()) || Flow::of(node.op()) == Flow::Switch;
        let library = functions.outer().library();
        let has_conditional = library.referring_to(|function| function.nodes().any(is_conditional));
        Variants { has_conditional, made: HashMap::default() }
    }
}

impl<'a> Walk<'_, '_, 'a> {
    /// Returns whether the node was a call that is open now.
    pub(super) fn resolve_call(&mut self, id: NodeId) -> Result<bool, EditError> {
        let functions = &*self.shared.functions;
        if functions.is_empty()
            || self.body.data_inputs(id).all(|input| self.caused(input).is_none())
        {
            return Ok(false);
        }
        let Some(site) = functions.call_site(self.body, id) else { return Ok(false) };
        let inputs: Vec<Tensor> = self.body.data_inputs(id).collect();
        let callees =
            Vec::from_iter(site.callees().iter().map(|callee| functions.find(callee.name())));
        let passed = (0..).zip(&inputs[site.first_argument()..]);
        let mut arguments: Arguments =
            passed.filter_map(|(at, input)| Some((at, self.values.get(input)?.clone()))).collect();
        let predicate = self.caused(inputs[0]);
        let choice = match &site {
            CallSite::If { .. } => {
                predicate.and_then(|(it, cause)| Some((usize::from(!truth(it).ok()?), Some(cause))))
            }
            CallSite::Case(all) => predicate
                .and_then(|(it, cause)| Some((case_branch(it, all.len()).ok()?, Some(cause)))),
            // With all its arguments known, its results may decide something.
            CallSite::Direct(_) => (arguments.len() == inputs.len()
                || callees[0].is_some_and(|callee| self.has_conditional(callee)))
            .then_some((0, None)),
            CallSite::While { .. } => {
                let body =
                    callees[1].map(|body| functions.body(body).stored().unchanged_arguments());
                let is_unchanged = body.unwrap_or_default();
                arguments.retain(|(position, _)| is_unchanged.get(*position) == Some(&true));
                for (position, known) in &arguments {
                    self.values.insert(id.output(*position as u32), known.clone());
                }
                None
            }
        };
        let is_direct = matches!(site, CallSite::Direct(_));
        if let Some((choice, cause)) = choice {
            match self.opener.open(self.body, functions, id, choice, &mut self.shared.budget)? {
                Outcome::Opened => {
                    self.loosened.extend(inputs.iter().map(|input| input.node));
                    cause.into_iter().for_each(|cause| self.count(cause).branchings += 1);
                    return Ok(true);
                }
                Outcome::Left(reason) => {
                    let node = self.body.name(id).into();
                    self.shared.decided.notes.push(Note::Unopened { node, reason });
                }
            }
        }
        if !is_direct && arguments.iter().any(|(_, known)| known.cause.is_some()) {
            self.use_variants(id, callees.into_iter().flatten(), &arguments)?;
        }
        Ok(false)
    }

    fn has_conditional(&self, function: FunctionId) -> bool {
        self.shared.variants.has_conditional[self.shared.functions[function].origin]
    }

    fn use_variants(
        &mut self,
        id: NodeId,
        callees: impl Iterator<Item = FunctionId>,
        arguments: &Arguments<'a>,
    ) -> Result<(), EditError> {
        let mut renamed = HashMap::default();
        for callee in callees {
            if let Some(variant) = self.variant(callee, arguments)? {
                let name = |id: FunctionId| self.shared.functions[id].name.to_string();
                renamed.insert(name(callee), name(variant));
            }
        }
        self.has_resolved |= !renamed.is_empty();
        self.body
            .change(id, |node, change| retarget(node, &|name| renamed.get(name).cloned(), change));
        Ok(())
    }

    /// A function with the same signature that is right for these arguments only, if they decide any
    /// of its conditionals.
    fn variant(
        &mut self,
        function: FunctionId,
        arguments: &Arguments<'a>,
    ) -> Result<Option<FunctionId>, EditError> {
        let key = Vec::from_iter(
            arguments.iter().map(|(at, known)| (*at, known.array.clone().into_owned())),
        );
        let made = self.shared.variants.made.entry(function).or_default();
        if let Some(variant) = made.iter().find(|variant| variant.arguments == key) {
            return Ok(variant.function);
        }
        if self.depth >= DEEPEST_VARIANT
            || !self.has_conditional(function)
            || !self.shared.functions.can_rewire(function)
        {
            return Ok(None);
        }
        // A function that comes back to itself with the same arguments finds this, and stays.
        let made = self.shared.variants.made.entry(function).or_default();
        let position = made.len();
        made.push(Variant { arguments: key, function: None });
        let mut body = Body::clone(self.shared.functions.body(function));
        self.shared.budget.spend(body.id_count() + position, 0)?;
        let mut walk = Walk::new(&mut body, self.shared, self.depth + 1);
        walk.values
            .extend(arguments.iter().map(|(at, known)| (NodeId::at(*at).output(0), known.clone())));
        walk.run(&[])?;
        let has_resolved = walk.has_resolved;
        let mut results = body.caller().into_iter().flat_map(|caller| body.data_inputs(caller));
        if !has_resolved || !results.all(|result| body.contains(result.node)) {
            return Ok(None);
        }
        drop(results);
        let name = format!("{}_bound", self.shared.functions[function].name);
        let variant = self.shared.functions.add_variant(function, &name, body);
        self.shared.variants.made.entry(function).or_default()[position].function = Some(variant);
        Ok(Some(variant))
    }
}
