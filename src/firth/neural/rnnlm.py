"""The recurrent language model (Mikolov et al. 2010, "Recurrent Neural Network Based Language Model").

    state[t] = cell(table[word[t]], state[t - 1])
    p(next word) = softmax(b + U state[t])

The cell is Elman's, a GRU or an LSTM. With tied weights `U` is the table (Press and Wolf 2017). The state is carried
from batch to batch, but gradients stop there: backpropagation through time is truncated to `window` words.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn

from firth.methods.neural import RNNLM
from firth.neural.layers.dropout import drop_features
from firth.neural.layers.softmax import Softmax
from firth.neural.word_level.word_network import Carried, CausalNetwork, Reading, Shape, Table

CELLS = {"elman": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}


class Recurrent(CausalNetwork):
    def __init__(self, method: RNNLM, shape: Shape) -> None:
        super().__init__()
        assert method.dim
        dim, hidden = method.dim, method.hidden or method.dim
        self.steps, self.dropout, self.widths = method.window, method.dropout, [dim] + [hidden] * method.layers
        self.table = Table(shape.classes, dim)
        self.cells = nn.ModuleList(CELLS[method.cell](*sizes) for sizes in pairwise(self.widths))
        self.to_table = nn.Linear(hidden, dim, bias=False) if method.tied and hidden != dim else nn.Identity()
        self.output = Softmax(shape.classes, dim if method.tied else hidden, shape.clusters, method.tied)

    def forward(self, ids: Tensor, carried: Carried) -> Reading:
        layers, states = [self.table(ids)], []
        for cell, state in zip(self.cells, carried or [None] * len(self.cells), strict=True):
            inputs = drop_features(layers[-1], self.dropout, self.training)
            if isinstance(cell, nn.LSTM) and torch.is_autocast_enabled("cpu"):
                inputs = inputs.bfloat16()  # PyTorch picks oneDNN by this type, and oneDNN has no bfloat16 for AVX2
            outputs, state = cell(inputs, state)
            layers.append(outputs)
            states.append(state.detach() if isinstance(state, Tensor) else tuple(part.detach() for part in state))
        return Reading(layers, self.to_table(drop_features(layers[-1], self.dropout, self.training)), states)
