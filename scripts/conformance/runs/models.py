"""Random graphs from TensorFlow's own API, with the inputs and outputs of graphdef-testing's."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import tensorflow as tf

v1 = tf.compat.v1
DEEPEST = 2


@dataclass
class Scope:
    """The latest `float32 [?,2]` and `int32` tensors. Each effect waits for `token`."""

    rows: Any
    number: Any
    token: Any
    depth: int = 0
    in_function: bool = False

    def results(self) -> tuple[Any, Any, Any]:
        return self.rows, self.number, self.token

    def inner(self, *results: Any) -> "Scope":
        rows, number, token = results or self.results()
        return replace(self, rows=rows, number=number, token=token, depth=self.depth + 1)


class Builder:
    def __init__(self, seed: int, is_v2: bool) -> None:
        self.random = random.Random(seed)
        self.is_v2 = is_v2
        self.budget = self.random.randint(1, 3)
        self.x, self.y = (v1.placeholder(tf.float32, [None, 2], name) for name in "xy")
        self.count = v1.placeholder(tf.int32, [], "count")
        self.level = v1.placeholder(tf.float32, [], "level")
        self.flag = v1.placeholder(tf.bool, [], "flag")
        self.training = v1.placeholder_with_default(False, [], "training")
        self.variables = []
        if self.random.random() < 0.5:
            self.variables.append(v1.Variable(1, name="total", use_resource=True))
            if not is_v2:
                self.variables.append(v1.Variable(2, name="steps", use_resource=False))

    def block(self, scope: Scope) -> tuple[Any, Any, Any]:
        for _ in range(self.random.randint(1, 2) + 2 * (scope.depth == 0)):
            statements = [self.arithmetic, self.arithmetic, self.effect]
            if self.budget > 0 and scope.depth < DEEPEST and self.random.random() < 0.6:
                self.budget -= 1
                statements = [self.cond, self.cond, self.case, self.loop, self.scan, self.call]
            scope.rows, scope.number, scope.token = self.random.choice(statements)(scope)
        return scope.results()

    def arithmetic(self, scope: Scope) -> Any:
        a, b = scope.rows, self.random.choice([self.x, self.y])
        choices: list[Callable[[], Any]] = [
            lambda: a * b + self.level,
            lambda: tf.nn.bias_add(tf.matmul(a, [[0.5, -1], [0.7, 0.2]]), [0.1, -0.2]),
            lambda: a - tf.reduce_mean(b * a, 0),
            lambda: tf.concat([a, b], 1)[:, 1:3],
            lambda: tf.nn.softmax(a) / (1 + tf.square(b)),
            lambda: tf.reshape(tf.transpose(a), [-1, 2]) + tf.sigmoid(b),
            lambda: tf.stack(tf.unstack(a, axis=1)[::-1], 1) * tf.cast(scope.number, a.dtype),
            lambda: tf.pad(tf.split(a, 2, 1)[0], [[0, 0], [1, 0]]) + tf.nn.elu(a),
            lambda: tf.tile(tf.reduce_prod(a, 1, keepdims=True), [1, 2]) - b,
            lambda: tf.gather(a, [1, 1], axis=1) + tf.where(self.flag, a, b),
        ]
        rows = tf.tanh(self.random.choice(choices)())
        rows.set_shape([None, 2])
        return rows, (scope.number * 3 + tf.shape(a)[0]) % 7, scope.token

    def effect(self, scope: Scope) -> Any:
        usable = self.variables[: 1 if scope.in_function else 2]
        if not usable:
            return self.arithmetic(scope)
        variable = self.random.choice(usable)
        with tf.control_dependencies([tf.identity(scope.token)]):
            change = self.random.choice([v1.assign_add, v1.assign_add, v1.assign])
            value = change(variable, scope.number) + 1
        with tf.control_dependencies([value]):
            return scope.rows, value % 7, tf.identity(scope.token)

    def predicate(self, scope: Scope) -> Any:
        choices: list[Callable[[], Any]] = [
            lambda: self.flag,
            lambda: self.training,
            lambda: tf.logical_and(self.flag, tf.logical_not(self.training)),
            lambda: self.level * 2 > 0.75,
            lambda: tf.equal((self.count + 1) // 2, 1),
            lambda: scope.number < 3,
        ]
        return self.random.choice(choices)()

    def cond(self, scope: Scope) -> Any:
        def branch() -> Any:
            return self.block(scope.inner())

        return tf.cond(self.predicate(scope), branch, branch)

    def case(self, scope: Scope) -> Any:
        def branch() -> Any:
            return self.block(replace(scope.inner(), in_function=True))

        return tf.switch_case(self.count, [branch] * 3)

    def loop(self, scope: Scope) -> Any:
        count = self.random.choice([self.count, scope.number]) % 3
        return tf.while_loop(
            lambda step, *_: step < count,
            lambda step, *state: (step + 1, *self.block(scope.inner(*state))),
            (0, *scope.results()),
        )[1:]

    def scan(self, scope: Scope) -> Any:
        """A loop that reads one TensorArray and writes another, as a recurrent layer does."""
        inputs = tf.TensorArray(tf.float32, 2).unstack(tf.stack([scope.rows, self.y]))

        def body(step: Any, outputs: Any, rows: Any, *rest: Any) -> Any:
            rows, *results = self.block(scope.inner(rows + inputs.read(step), *rest))
            return step + 1, outputs.write(step, rows), rows, *results

        start = (0, tf.TensorArray(tf.float32, 2), *scope.results())
        _, outputs, rows, *rest = tf.while_loop(lambda step, *_: step < 2, body, start)
        return tf.tanh(rows + tf.reduce_sum(outputs.stack(), 0)), *rest

    def call(self, scope: Scope) -> Any:
        def body(*arguments: Any) -> Any:
            return self.block(replace(scope.inner(*arguments), in_function=True))

        return tf.function(body, autograph=False)(*scope.results())


def build(seed: int) -> Any:
    """Odd seeds have version 2 control flow, and two in three have a gradient."""
    is_v2 = seed % 2 == 1
    (v1.enable_control_flow_v2 if is_v2 else v1.disable_control_flow_v2)()
    with tf.Graph().as_default() as graph:
        builder = Builder(seed, is_v2)
        rows, number, token = builder.block(Scope(builder.x, builder.count, tf.constant(0)))
        if seed % 3:
            rows += tf.add_n(
                tf.gradients(rows, [builder.x, builder.y], unconnected_gradients="zero")
            )
        for name, tensor in [("rows", rows), ("number", number), ("effects", token)]:
            tf.identity(tensor, name)
    return graph.as_graph_def(add_shapes=seed % 5 == 0)
