"""Runs converters with what `graph-summary --args` prints. `make converters` runs this step."""

import shlex
import subprocess
import sys

from conformance import surgery_models
from conformance.harness import Context, Tally

# Each with the options that it needs: the first does not record the rank of its input.
CORPUS_MODELS = {
    "onnx__tensorflow-onnx/models__gru__frozen.pb": ["--shape=X=?,784", "--shape=keep_prob="],
    "uTensor__utensor_cgen/deep_cnn__cifar10_cnn.pb": [],
    "edvardHua__PoseEstimationForMobile/release__hourglass_model__model.pb": [],
}


def run(context: Context) -> list[Tally]:
    generated = context.scratch / "cnn.pb"
    generated.write_bytes(surgery_models.keras_cnn().graph.SerializeToString())
    real = {s.path: CORPUS_MODELS[str(s)] for s in context.samples() if str(s) in CORPUS_MODELS}
    output = context.scratch / "converted"
    commands = {
        "tf2onnx": ["tf2onnx.convert", f"--output={output}", "--graphdef"],
        "tflite": [
            "tensorflow.lite.python.tflite_convert",
            f"--output_file={output}",
            "--graph_def_file",
        ],
    }
    tallies = []
    for target, command in commands.items():
        tally = Tally(f"models convert with --args {target}")
        for model in [generated, *real]:
            # TFLite's converter takes no version 1 loops, whatever the arguments.
            if target == "tflite" and context.json_lines("graph-loops", model):
                continue
            arguments = shlex.split(
                context.run(
                    "graph-summary", "--args", target, model, *real.get(model, [])
                ).stdout.decode()
            )
            output.unlink(missing_ok=True)
            result = subprocess.run(
                [sys.executable, "-m", *command, model, *arguments],
                capture_output=True,
                check=False,
            )
            tally.record(
                f"{model.name} {arguments}",
                result.returncode == 0 and output.exists(),
                result.stderr[-300:],
            )
        tallies.append(tally)
    return tallies
