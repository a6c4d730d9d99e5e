"""graph2onnx is right wherever tf2onnx is, and on half the rest. `make converters` runs this."""

import multiprocessing
import sys
from collections import Counter
from pathlib import Path

import onnx
import onnxruntime

from conformance.converted import rival
from conformance.converted.models import all_generated
from conformance.converted.runtime import Trial, results
from conformance.converted.trials import of_model, of_real_models
from conformance.converted.verdict import difference, judge
from conformance.harness import Context, Tally

MOST_SECONDS = 150


def arguments(context: Context, trial: Trial) -> list[str]:
    if trial.options[0] == "--signature":
        return ["--saved-model", str(trial.path), "--signature_def", trial.options[1]]
    ends = ["--inputs", ",".join(trial.inputs.values())]
    ends += ["--outputs", ",".join(trial.outputs.values())]
    if Path(f"{trial.path}.meta").exists():
        return ["--checkpoint", f"{trial.path}.meta", *ends]
    if trial.path.is_dir():
        return ["--saved-model", str(trial.path), *ends]
    # It reads no text.
    binary = context.scratch / "graph.pb"
    binary.write_bytes(context.run("txt2pb", trial.path).stdout or trial.path.read_bytes())
    return ["--graphdef", str(binary), *ends]


def their_outcome(context: Context, trial: Trial) -> str:
    """Their ends may have the names of the keys or of the tensors."""
    file = context.scratch / "theirs.onnx"
    file.unlink(missing_ok=True)
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([rival.__name__])
    command = [*arguments(context, trial), "--output", str(file)]
    process = processes.Process(target=rival.run, args=(command,))
    process.start()
    process.join(MOST_SECONDS)
    process.kill()
    if not file.exists():
        return "not converted"
    try:
        session = onnxruntime.InferenceSession(onnx.load(file).SerializeToString())
        for feeds, expected in trial.runs:
            given = feeds | {trial.inputs[key]: value for key, value in feeds.items()}
            if len(feeds) == 1:
                given |= {it.name: [*feeds.values()][0] for it in session.get_inputs()}
            found = results(session, given)
            found |= {key: found[name] for key, name in trial.outputs.items() if name in found}
            if len(expected) == 1 and expected.keys().isdisjoint(found):
                found = dict(zip(expected, found.values(), strict=True))
            if difference(expected, found):
                return "wrong"
    except Exception:  # ONNX Runtime's errors have no common base.
        return "converted, but does not run"
    return "right"


def run(context: Context) -> list[Tally]:
    same = Tally("models that tf2onnx gets right are right")
    ours, theirs, gained = Counter[str](), Counter[str](), 0
    generated = (trial for path in all_generated(context) for trial in of_model(path))
    for trial in (*generated, *of_real_models(context)):
        verdict, outcome = judge(context, trial), their_outcome(context, trial)
        ours["right" if verdict.model else "refused" if verdict.refusal else "wrong"] += 1
        theirs[outcome] += 1
        print(f"tf2onnx: {outcome}: {trial.name}", file=sys.stderr, flush=True)
        if outcome == "right":
            same.record(trial.name, bool(verdict.model), verdict.refusal + verdict.fault)
        else:
            gained += bool(verdict.model)
    missed = theirs.total() - theirs["right"]
    more = Tally(f"claims that half of the others are right, as {gained} of {missed} are")
    more.record("all models", 2 * gained >= missed and not ours["wrong"])
    more.remark = f"graph2onnx: {dict(ours)}; tf2onnx: {dict(theirs)}"
    return [same, more]
