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
from firth.neural.layers.recurrent import CellState, run_cell
from firth.neural.layers.softmax import Softmax
from firth.neural.word_level.word_network import Carried, CausalNetwork, CausalOutput, VocabularyShape, WordEmbedding

CELLS = {"elman": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}


class Recurrent(CausalNetwork):
    def __init__(self, method: RNNLM, shape: VocabularyShape) -> None:
        super().__init__()
        assert method.dim
        dim = method.dim
        hidden = method.hidden or dim
        self.steps = method.window
        self.dropout = method.dropout
        self.widths = [dim] + [hidden] * method.layers
        self.table = WordEmbedding(shape.classes, dim)
        self.cells = nn.ModuleList(CELLS[method.cell](inputs, outputs) for inputs, outputs in pairwise(self.widths))
        self.to_table = nn.Linear(hidden, dim, bias=False) if method.tied and hidden != dim else nn.Identity()
        self.output = Softmax(shape.classes, dim if method.tied else hidden, shape.clusters, tied=method.tied)

    def forward(self, ids: Tensor, carried: Carried) -> CausalOutput:
        """It carries the state of each layer."""
        old_states = carried or [None] * len(self.cells)
        new_states = []
        layers = [self.table(ids)]
        for cell, old_state in zip(self.cells, old_states, strict=True):
            inputs = drop_features(layers[-1], self.dropout, self.training)
            if isinstance(cell, nn.LSTM) and torch.is_autocast_enabled("cpu"):
                inputs = inputs.bfloat16()  # PyTorch picks oneDNN by this type, and oneDNN has no bfloat16 for AVX2
            outputs, state = run_cell(cell, inputs, old_state)
            layers.append(outputs)
            new_states.append(_detached(state))
        features = self.to_table(drop_features(layers[-1], self.dropout, self.training))
        return CausalOutput(layers=layers, features=features, carried=new_states)


def _detached(state: CellState) -> CellState:
    if isinstance(state, Tensor):
        return state.detach()
    return tuple(part.detach() for part in state)
