"""Each loss, written out pair by pair in NumPy and differentiated numerically, beside what the kernels did."""

import numpy as np
from scipy import special

import firth
from firth.kernels.rows import SharedRows
from firth.static.sgd.inputs import OwnRows
from firth.static.sgd.losses import objective
from firth.static.sgd.steps import architecture, train_steps
from firth.static.sgd.windows import FIRST, LAST, REACH, Text, WindowPlan, plan_block

COUNTS = (3000 / 1.45 ** np.arange(21)).astype(np.int64) + 1  # steep, so that Huffman paths span several tiles
WORDS, WINDOW, RATE = len(COUNTS), 3, 1e-4
LINE = np.array([0, 20, 3, 3, 7, 19, 1, 12, 0, 16, 5], np.int32)


class Experiment:
    def __init__(self, method, line=LINE):
        self.method, self.line = method, line
        self.noise = COUNTS ** (0.5 if isinstance(method, firth.FastText) else 0.75)
        self.objective = objective(method, COUNTS, COUNTS.astype(float))
        self.inputs, self.outputs = (SharedRows(WORDS, method.dim, 0, 1) for _ in range(2))
        random = np.random.default_rng(0)
        for rows in (self.inputs, self.outputs):
            rows.values[:] = random.normal(size=rows.values.shape) * 0.7 * method.dim**-0.25
        self.before = np.array([self.inputs.values, self.outputs.values], np.float64)

        self.loss = self.objective.for_thread(self.outputs.for_thread(0), len(line))
        self.plan, text = (
            WindowPlan.for_blocks(len(line), WINDOW),
            Text.of(line, np.array([0, len(line)]), np.ones(WORDS)),
        )
        self.steps = plan_block(text, 0, 0, len(line), 5, WINDOW, len(self.loss.span), self.plan)
        model = architecture(method.averages_window, WINDOW, method.dim, self.objective.error_columns)
        self.result = train_steps(
            self.rows(self.inputs.for_thread(0)), model, self.loss, self.plan, self.steps, 9, RATE
        )
        self.change = np.array([self.inputs.values, self.outputs.values]) - self.before

    def rows(self, table):
        return OwnRows(table.matrix, table.vectors)

    def examples(self):
        for step, columns in enumerate(self.plan.steps[: self.steps].tolist()):
            for centre in range(columns[FIRST], columns[LAST]):
                context = [word for at, word in enumerate(self.line) if 0 < abs(at - centre) <= columns[REACH]]
                for words in [context] if self.method.averages_window else [[word] for word in context]:
                    yield step, words, self.line[centre]

    def loss_of(self, scores, step, centre):
        kind, k = self.method.loss, self.method.negatives
        if kind == "softmax":
            return np.log(np.exp(scores).sum()) - scores[centre]
        if kind == "hierarchical":
            branches, node, loss = self.objective.output_layer(None).branches, WORDS - 1 + centre, 0
            while node:
                node, turn = divmod(branches[node], 2)
                loss -= np.log(special.expit(scores[node] if turn else -scores[node]))
            return loss
        noise_words = self.loss.targets[step, len(self.loss.span) :][:k]
        if kind == "negative":
            return -np.log(special.expit(scores[centre])) - np.log(special.expit(-scores[noise_words])).sum()
        model, noise = COUNTS / COUNTS.sum() * np.exp(scores), k * self.noise / self.noise.sum()
        is_real = model / (model + noise)
        return -np.log(is_real[centre]) - np.log(1 - is_real[noise_words]).sum()

    def expected(self):
        inputs, outputs = self.before
        total, change = 0, np.zeros_like(self.before)
        for step, words, centre in self.examples():
            hidden = inputs[words].mean(axis=0)
            scores = outputs @ hidden
            total += self.loss_of(scores, step, centre)
            nudged = [
                [self.loss_of(scores + sign * nudge, step, centre) for sign in (1, -1)]
                for nudge in np.eye(WORDS) * 1e-5
            ]
            slopes = np.subtract(*np.transpose(nudged)) / 2e-5
            np.add.at(change[0], words, -RATE * slopes @ outputs)  # CBOW does not divide by the window's size
            change[1] -= RATE * np.outer(slopes, hidden)
        return total, change
