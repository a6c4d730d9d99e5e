//! A notation for the many rules that only match up dimensions: `[m,k] [k,n] -> [m,n]`.
//!
//! | Pattern | Meaning |
//! |---|---|
//! | `_` | any shape |
//! | `S` | a whole shape, the same wherever the letter occurs |
//! | `[n,3,?]` | a dimension with a name, one with a size, and any dimension |
//! | `[B,n]`, `[*,n]` | a run of dimensions, with and without a name |
//! | `&1` | for outputs: the shape of input 1, as it came |
//! | `[@1]`, `[#1]` | for outputs: the dimensions in vector input 1, the one in scalar input 1 |
//! | `[$size]` | for outputs: the dimension in the attr `size` |
//!
//! Inputs without a pattern may have any shape. The last output pattern serves for all the rest.

use graphdef_proto::{Dim, Shape};
use smallvec::SmallVec;

use crate::algebra::{DimAlgebra, ShapeAlgebra, shape};
use crate::context::Context;
use crate::failure::{Failure, Result};

/// What the letters of a signature stand for.
pub(crate) struct Bindings {
    dims: [Dim; 26],
    runs: SmallVec<[(u8, Shape); 2]>,
}

impl Bindings {
    /// The dimension that a lowercase letter matched.
    pub fn dim(&self, letter: char) -> Dim {
        self.dims[letter as usize - 'a' as usize]
    }

    /// The dimensions that an uppercase letter matched.
    pub fn run(&self, letter: char) -> &Shape {
        static UNKNOWN: Shape = Shape::UNKNOWN;
        let bound = self.runs.iter().find(|(name, _)| *name == letter as u8);
        bound.map_or(&UNKNOWN, |(_, run)| run)
    }

    fn bind_run(&mut self, letter: u8, run: Shape) -> Result {
        match self.runs.iter_mut().find(|(name, _)| *name == letter) {
            Some((_, bound)) => *bound = bound.merge(&run)?,
            None => self.runs.push((letter, run)),
        }
        Ok(())
    }

    fn bind(&mut self, pattern: &str, shape: &Shape) -> Result {
        let is_run = |item: &str| matches!(item.as_bytes(), [b'A'..=b'Z' | b'*' | b'_']);
        let fixed = items(pattern).filter(|item| !is_run(item)).count();
        let shape = if items(pattern).any(is_run) {
            shape.at_least(fixed)?.clone()
        } else {
            shape.with_rank(fixed)?
        };
        let run_length = shape.rank().map_or(0, |rank| rank - fixed);
        let mut axis = 0;
        for item in items(pattern) {
            let dim = shape.dim(axis as i64);
            match *item.as_bytes() {
                [letter @ b'A'..=b'Z'] => {
                    self.bind_run(letter, shape.part(axis..axis + run_length))?
                }
                [letter @ b'a'..=b'z'] => {
                    let bound = &mut self.dims[usize::from(letter - b'a')];
                    *bound = bound.merge(dim)?;
                }
                [b'*' | b'_' | b'?'] => {}
                _ => drop(dim.merge(Dim::new(number(item) as i64))?),
            }
            axis += if is_run(item) { run_length } else { 1 };
        }
        Ok(())
    }
}

fn items(pattern: &str) -> impl Iterator<Item = &str> {
    pattern.trim_matches(['[', ']']).split_terminator(',')
}

fn number(item: &str) -> usize {
    item.parse().expect("signatures are literals, and a test runs each")
}

impl Context<'_> {
    /// Checks the inputs against patterns.
    pub fn matches(&self, patterns: &str) -> Result<Bindings> {
        let mut bindings = Bindings { dims: [Dim::UNKNOWN; 26], runs: SmallVec::new() };
        for (input, pattern) in patterns.split_ascii_whitespace().enumerate() {
            if let Err(Failure::Conflict(reason)) = bindings.bind(pattern, self.shape(input)) {
                return Err(conflict!("input {input}: {reason}"));
            }
        }
        Ok(bindings)
    }

    /// Checks the inputs against the patterns before `->`, and sets the outputs from the others.
    pub fn signature(&mut self, signature: &str) -> Result {
        let (inputs, outputs) = signature.split_once("->").unwrap_or((signature, ""));
        let bindings = self.matches(inputs)?;
        let mut patterns = outputs.split_ascii_whitespace();
        let mut last = Shape::UNKNOWN;
        for port in 0..self.outputs.len() {
            if let Some(pattern) = patterns.next() {
                last = self.build(pattern, &bindings)?;
            }
            self.set(port, last.clone());
        }
        Ok(())
    }

    fn build(&self, pattern: &str, bindings: &Bindings) -> Result<Shape> {
        items(pattern).try_fold(Shape::scalar(), |built, item| {
            let more = match item.as_bytes()[0] {
                b'_' => Shape::UNKNOWN,
                b'?' => shape([Dim::UNKNOWN]),
                b'&' => self.shape(number(&item[1..])).clone(),
                b'@' => self.shape_from(number(&item[1..]))?,
                b'#' => shape([self.dim_from(number(&item[1..]))?]),
                b'$' => shape([self.attr_dim(&item[1..])?]),
                letter @ b'A'..=b'Z' => bindings.run(letter.into()).clone(),
                letter @ b'a'..=b'z' => shape([bindings.dim(letter.into())]),
                _ => shape([Dim::new(number(item) as i64)]),
            };
            Ok(built.concat(&more))
        })
    }
}
