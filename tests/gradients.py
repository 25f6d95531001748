"""Each loss, written out pair by pair in NumPy and differentiated numerically, beside what the kernels did."""

from dataclasses import replace

import numpy as np
from scipy import special

import firth
from firth.kernels.shared_rows import SharedRows
from firth.static.sgd.inputs import OwnRows
from firth.static.sgd.losses import objective
from firth.static.sgd.steps import centres_in_step, train_steps, window_model
from firth.static.sgd.windows import FIRST, LAST, REACH, SubsampledText, WindowPlan, plan_block

COUNTS = (3000 / 1.45 ** np.arange(21)).astype(np.int64) + 1  # steep, so that Huffman paths span several tiles
WORDS = len(COUNTS)
WINDOW = 3
RATE = 1e-4
NUDGE = 1e-5
LINE = np.array([0, 20, 3, 3, 7, 19, 1, 12, 0, 16, 5], np.int32)


class Experiment:
    """Trains on one line. `before` and `change` hold the input rows, stacked on the output rows."""

    def __init__(self, method, line=LINE, centres=None):
        self.method = method
        self.line = line
        self.noise = COUNTS ** (0.5 if isinstance(method, firth.FastText) else 0.75)
        self.objective = objective(method, COUNTS, COUNTS.astype(float))
        inputs = SharedRows(WORDS, method.dim, hot=0, threads=1)
        outputs = SharedRows(WORDS, method.dim, hot=0, threads=1)
        random = np.random.default_rng(0)
        for rows in (inputs, outputs):
            rows.values[:] = random.normal(size=rows.values.shape) * 0.7 * method.dim**-0.25
        self.before = np.array([inputs.values, outputs.values], np.float64)

        self.plan = WindowPlan.for_blocks(len(line), WINDOW)
        self.loss = self.objective.for_thread(outputs.for_thread(0), len(self.plan.words))
        text = SubsampledText.of(line, np.array([0, len(line)]), np.ones(WORDS))
        span = centres or centres_in_step(method, self.objective, COUNTS.astype(float))
        self.steps = plan_block(text, line=0, start=0, stop=len(line), key=5, window=WINDOW, span=span, plan=self.plan)
        model = window_model(replace(method, window=WINDOW), self.objective, dim=method.dim, centres=span)
        rows = self.rows(inputs.for_thread(0))
        self.summed_loss, self.predictions = train_steps(rows, model, self.loss, self.plan, self.steps, 9, RATE)
        self.change = np.array([inputs.values, outputs.values]) - self.before

    def rows(self, table):
        return OwnRows(table.matrix, table.compiled_width)

    def examples(self):
        """For each prediction: the position whose noise it takes, the words that predict, and the centre word."""
        for columns in self.plan.steps[: self.steps].tolist():
            for centre in range(columns[FIRST], columns[LAST]):
                position = columns[FIRST] if self.objective.span > 1 else centre
                context = [word for at, word in enumerate(self.line) if 0 < abs(at - centre) <= columns[REACH]]
                if self.method.averages_window:
                    yield position, context, self.line[centre]
                else:
                    yield from ((position, [word], self.line[centre]) for word in context)

    def noise_words(self, position):
        places = self.loss.places[:, : len(self.loss.tile)].ravel()
        return self.loss.rows[position:].ravel()[places[self.objective.span :][: self.method.negatives]]

    def loss_of(self, scores, position, centre):
        if self.method.loss == "softmax":
            return np.log(np.exp(scores).sum()) - scores[centre]
        if self.method.loss == "hierarchical":
            return self.path_loss(scores, centre)
        negatives = self.method.negatives
        noise_words = self.noise_words(position)
        if self.method.loss == "negative":
            return -np.log(special.expit(scores[centre])) - np.log(special.expit(-scores[noise_words])).sum()
        model = COUNTS / COUNTS.sum() * np.exp(scores)
        noise = negatives * self.noise / self.noise.sum()
        is_real = model / (model + noise)
        return -np.log(is_real[centre]) - np.log(1 - is_real[noise_words]).sum()

    def path_loss(self, scores, centre):
        branches = self.objective.output_layer(None).branches
        node = WORDS - 1 + centre
        loss = 0
        while node:
            node, turn = divmod(branches[node], 2)
            loss -= np.log(special.expit(scores[node] if turn else -scores[node]))
        return loss

    def gradient_of(self, scores, position, centre):
        nudges = np.eye(WORDS) * NUDGE
        above = [self.loss_of(scores + nudge, position, centre) for nudge in nudges]
        below = [self.loss_of(scores - nudge, position, centre) for nudge in nudges]
        return np.subtract(above, below) / (2 * NUDGE)

    def expected(self):
        """The summed loss, and the change."""
        inputs, outputs = self.before
        total = 0
        change = np.zeros_like(self.before)
        input_change, output_change = change
        for position, words, centre in self.examples():
            hidden = inputs[words].mean(axis=0)
            scores = outputs @ hidden
            total += self.loss_of(scores, position, centre)
            gradient = self.gradient_of(scores, position, centre)
            np.add.at(input_change, words, -RATE * gradient @ outputs)  # CBOW does not divide by the window's size
            output_change -= RATE * np.outer(gradient, hidden)
        return total, change
