//! Random numbers and candidate samplers.

use super::prelude::*;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "RandomUniform" | "RandomStandardNormal" | "TruncatedNormal" | "NonDeterministicInts" => {
            |c| c.signature("-> [@0]")
        }
        "RandomUniformInt" => |c| c.signature("_ [] [] -> [@0]"),
        "ParameterizedTruncatedNormal" => |c| {
            (1..5).try_for_each(|input| c.shape(input).at_most(1).map(drop))?;
            c.signature("-> [@0]")
        },
        "RandomGamma" | "RandomPoisson" | "RandomPoissonV2" => |c| c.signature("-> [@0,&1]"),
        "RandomShuffle" | "StatelessShuffle" | "RandomIndexShuffle" => unchanged,
        "Multinomial" => |c| c.signature("[n,?] [] -> [n,#1]"),
        "StatelessMultinomial" => |c| c.signature("[n,?] [] [2] -> [n,#1]"),
        "StatelessRandomUniform"
        | "StatelessRandomNormal"
        | "StatelessTruncatedNormal"
        | "StatelessRandomUniformFullInt"
        | "StatelessRandomGammaV2"
        | "StatelessRandomPoisson"
        | "StatelessRandomBinomial"
        | "StatelessParameterizedTruncatedNormal" => |c| c.signature("_ [2] -> [@0]"),
        "StatelessRandomUniformInt" => |c| c.signature("_ [2] [] [] -> [@0]"),
        "StatelessRandomUniformV2"
        | "StatelessRandomNormalV2"
        | "StatelessTruncatedNormalV2"
        | "StatelessRandomUniformFullIntV2"
        | "StatelessRandomGammaV3" => |c| c.signature("_ [1] [?] [] -> [@0]"),
        "StatelessRandomUniformIntV2" => |c| c.signature("_ [1] [?] [] [] [] -> [@0]"),
        "StatelessRandomGetKeyCounter" | "StatelessRandomGetKeyCounterAlg" => {
            |c| c.signature("[2] -> [1] [2] []")
        }
        "StatelessRandomGetAlg" => scalar,
        "StatefulStandardNormal" => |c| c.signature("-> [@1]"),
        "StatefulStandardNormalV2"
        | "StatefulTruncatedNormal"
        | "StatefulUniform"
        | "StatefulUniformFullInt" => |c| c.signature("_ [] -> [@2]"),
        "StatefulRandomBinomial" => |c| c.signature("-> [@2]"),
        "StatefulUniformInt" => |c| c.signature("_ [] _ [] [] -> [@2]"),
        "RngReadAndSkip" => |c| c.signature("_ [] [] -> [3]"),
        "RngSkip" => |c| c.signature("_ [] []"),
        "ComputeAccidentalHits" => |c| {
            c.shape(0).dim(1).merge(c.attr_dim("num_true")?)?;
            c.signature("[?,?] [?] -> [?]")
        },
        "AllCandidateSampler"
        | "FixedUnigramCandidateSampler"
        | "LearnedUnigramCandidateSampler"
        | "LogUniformCandidateSampler"
        | "ThreadUnsafeUnigramCandidateSampler"
        | "UniformCandidateSampler" => {
            |c| c.signature("[n,?] -> [$num_sampled] [n,$num_true] [$num_sampled]")
        }
        _ => return None,
    })
}
