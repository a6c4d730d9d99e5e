"""Walks through each op's cases, and gathers TensorFlow's answers."""

import math
import multiprocessing
import os
import signal
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from random import Random
from typing import Any

import tensorflow as tf

from conformance.inference import cases
from conformance.inference.compare import Facts, tensorflow_facts
from conformance.oracle import import_graph

# The words with which import says that a shape function failed.
SHAPE_ERROR = "with input shapes"
# On some cases TensorFlow hangs.
PATIENCE_SECONDS = 5
MAX_PROBED_ELEMENTS = 64


@dataclass(frozen=True)
class Walk:
    op: Any
    steps: int
    # Whether to use integers, and to look at the values of the outputs too.
    probes_values: bool = False
    seed: int = 0


@dataclass
class Answer:
    op: str
    # Every node's name begins with this.
    name: str
    graph: bytes
    producer: int
    facts: dict[str, Facts]
    refusal: str | None


def ask(op: str, name: str, graph: Any) -> Answer:
    try:
        operations = import_graph(graph).get_operations()
    except (ValueError, TypeError, tf.errors.OpError) as error:
        return Answer(op, name, graph.SerializeToString(), graph.versions.producer, {}, str(error))
    facts = tensorflow_facts(node for node in operations if not node.name.startswith(f"{name}/in"))
    return Answer(op, name, graph.SerializeToString(), graph.versions.producer, facts, None)


def with_probes(answer: Answer, graph: Any) -> Answer:
    """The answer with what is known of the values, unless evaluating them fails."""
    for tensor, facts in answer.facts.items():
        if math.prod(size or 1 for size in facts.shape or []) <= MAX_PROBED_ELEMENTS:
            rank = None if facts.shape is None else len(facts.shape)
            cases.add_value_probes(graph, tensor, tf.as_dtype(facts.dtype).as_datatype_enum, rank)
    probed = ask(answer.op, answer.name, graph)
    return probed if probed.refusal is None else answer


def answers(walk: Walk) -> Iterator[Answer]:
    label = f"{walk.op.name}.{walk.seed}.{int(walk.probes_values)}"
    # A node's name cannot begin as an internal op's does.
    label = f"internal{label}" if label.startswith("_") else label
    random, case = Random(label), None
    for step in range(walk.steps):
        if case is None:
            preferred = cases.INT32 if walk.probes_values else cases.FLOAT
            tried = cases.first_case(random, walk.op, preferred)
            tried = cases.next_case(random, tried) if step % 2 else tried
        else:
            tried = cases.next_case(random, case)
        name = f"{label}.{step}"
        graph = cases.graph_of(tried, name)
        answer = ask(walk.op.name, name, graph)
        if answer.refusal is None:
            case = tried
            if walk.probes_values:
                answer = with_probes(answer, graph)
        if answer.refusal is None or SHAPE_ERROR in answer.refusal:
            yield answer


def send_answers(walks: list[Walk], pipe: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    for walk in walks:
        signal.alarm(PATIENCE_SECONDS)
        for answer in answers(walk):
            signal.alarm(PATIENCE_SECONDS)
            pipe.send(answer)
        pipe.send(None)


def gather(walks: list[Walk]) -> tuple[list[Answer], list[str]]:
    """The answers, and the ops on which TensorFlow crashed or hung, which ends that walk."""
    gathered: list[Answer] = []
    crashed, done = [], 0
    fork = multiprocessing.get_context("fork")
    while done < len(walks):
        receiver, sender = fork.Pipe(duplex=False)
        child = fork.Process(target=send_answers, args=(walks[done:], sender))
        child.start()
        sender.close()
        try:
            while done < len(walks):
                answer = receiver.recv()
                gathered += [answer] if answer else []
                done += answer is None
        except EOFError:
            crashed.append(walks[done].op.name)
            done += 1
        child.join()
    return gathered, crashed
