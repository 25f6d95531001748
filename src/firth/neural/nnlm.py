"""The feed-forward language model (Bengio et al. 2003, "A Neural Probabilistic Language Model").

    x = the table's rows for the last `window` words, joined
    p(next word) = softmax(b + U tanh(d + H x) + W x)

`W` holds the direct connections, which are optional.
"""

import torch
from torch import Tensor, nn

from firth.methods.neural import NNLM
from firth.neural.layers.dropout import drop
from firth.neural.layers.softmax import Softmax
from firth.neural.word_level.streams import MARK
from firth.neural.word_level.word_network import Carried, CausalNetwork, Reading, Shape, Table


class FeedForward(CausalNetwork):
    steps = 2  # few, so that a batch draws on many places in the text

    def __init__(self, method: NNLM, shape: Shape) -> None:
        super().__init__()
        assert method.dim
        self.window, self.direct, self.widths = method.window, method.direct, [method.dim, method.hidden]
        self.table = Table(shape.classes, method.dim)
        self.hidden = nn.Linear(method.window * method.dim, method.hidden)
        self.dropout = method.dropout
        self.output = Softmax(shape.classes, method.hidden + method.direct * self.hidden.in_features, shape.clusters)

    def forward(self, ids: Tensor, carried: Carried) -> Reading:
        """The words before `ids` are carried."""
        before = ids.new_full((self.window - 1, ids.shape[1]), MARK) if carried is None else carried
        known = torch.cat([before, ids])
        rows = self.table(known.unfold(0, self.window, 1))
        window = drop(rows.flatten(2), self.dropout, self.training)
        hidden = self.hidden(window).tanh()
        features = drop(hidden, self.dropout, self.training)
        features = torch.cat([features, window], -1) if self.direct else features
        return Reading([rows[:, :, -1], hidden], features, known[len(ids) :])
