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
from firth.neural.word_level.word_network import Carried, CausalNetwork, CausalOutput, VocabularyShape, WordEmbedding


class FeedForward(CausalNetwork):
    steps = 2  # few, so that a batch draws on many places in the text

    def __init__(self, method: NNLM, shape: VocabularyShape) -> None:
        super().__init__()
        assert method.dim
        self.window = method.window
        self.direct = method.direct
        self.dropout = method.dropout
        self.widths = [method.dim, method.hidden]
        context_width = method.window * method.dim
        output_width = method.hidden + context_width if method.direct else method.hidden
        self.table = WordEmbedding(shape.classes, method.dim)
        self.hidden = nn.Linear(context_width, method.hidden)
        self.output = Softmax(shape.classes, output_width, shape.clusters)

    def forward(self, ids: Tensor, carried: Carried) -> CausalOutput:
        """It carries the last `window - 1` words."""
        if carried is None:
            carried = ids.new_full((self.window - 1, ids.shape[1]), MARK)
        words = torch.cat([carried, ids])
        rows = self.table(words.unfold(0, self.window, 1))  # time, sequence, place in the window, feature
        context = drop(rows.flatten(2), self.dropout, self.training)
        hidden = self.hidden(context).tanh()
        features = drop(hidden, self.dropout, self.training)
        if self.direct:
            features = torch.cat([features, context], -1)
        return CausalOutput(layers=[rows[:, :, -1], hidden], features=features, carried=words[len(ids) :])
