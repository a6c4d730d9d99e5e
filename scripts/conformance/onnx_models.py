"""Whole models in ONNX give TensorFlow's results at two sizes, or are refused with reason."""

import re
from collections import Counter

import cv2
import numpy as np
import onnx

from conformance.converted import random_flow
from conformance.converted.models import all_generated
from conformance.converted.runtime import Trial
from conformance.converted.trials import of_model, of_real_models
from conformance.converted.verdict import difference, judge
from conformance.harness import Context, Tally

# Of the generated models, only those that split or hash text have no form in ONNX.
TEXT = re.compile("vectorizer|look_up")
# The CNNs, with the number of images among their inputs and outputs.
IMAGES = {"unet": 2, "flattening_cnn": 1, "ResNet50": 1, "DenseNet121": 1, "EfficientNetB0": 1}
IMAGES |= {"MobileNetV2": 1, "MobileNetV3Small": 1}
# The models whose loops all become LSTM or GRU nodes.
RECURRENT = ("lstm", "gru", "old_gru", "dynamic_rnn")


def count(model: bytes, op: str) -> int:
    return sum(node.op_type == op for node in onnx.load_from_string(model).graph.node)


def in_opencv(model: bytes, trial: Trial) -> str:
    for feeds, expected in trial.runs:
        try:
            net = cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))
            net.setInput(*feeds.values())
            found = net.forward()
        except cv2.error as error:
            return str(error)
        if fault := difference(expected, dict.fromkeys(expected, found)):
            return fault
    return ""


def random_graphs(context: Context) -> Tally:
    tally, with_gradients = Tally("random graphs with control flow are converted and right"), 0
    for trial in random_flow.trials(context, *map(range, (12, 0) if context.quick else (150, 80))):
        verdict = judge(context, trial)
        if re.search("gradients|Optional", verdict.refusal):
            with_gradients += 1
        else:
            tally.record(trial.name, bool(verdict.model), verdict.refusal + verdict.fault)
    tally.remark = f"{with_gradients} more have gradients, and are refused"
    return tally


def run(context: Context) -> list[Tally]:
    made = Tally("generated models are converted, pass the checker and are right")
    plain = Tally("of them have one transpose an image, or no loop for a recurrent layer")
    opencv = Tally("CNNs are right in OpenCV")
    for path in all_generated(context):
        trials = [it for it in of_model(path) if not TEXT.search(it.name)]
        if not trials and not TEXT.search(path.name):
            made.record(path.name, False, "TensorFlow does not run it")
        for trial in trials:
            verdict = judge(context, trial)
            if not made.record(trial.name, bool(verdict.model), verdict.refusal + verdict.fault):
                continue
            if path.name in IMAGES:
                plain.record(trial.name, count(verdict.model, "Transpose") == IMAGES[path.name])
                opencv.record(trial.name, not (fault := in_opencv(verdict.model, trial)), fault)
            elif path.name in RECURRENT:
                plain.record(trial.name, not count(verdict.model, "Loop"))
    real = of_real_models(context)
    right, refusals = Tally("real models that are converted are right"), Counter[str]()
    for trial in real:
        verdict = judge(context, trial)
        if verdict.refusal:
            first_op = re.search(r"\n  (\w+)", verdict.refusal)
            refusals[first_op[1] if first_op else "freezing"] += 1
        else:
            right.record(trial.name, not verdict.fault, verdict.fault)
    right.remark = "refused: " + ", ".join(f"{n} for {op}" for op, n in refusals.most_common())
    return [made, plain, opencv, random_graphs(context), *[right] * bool(real)]
