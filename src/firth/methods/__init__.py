"""Each method's hyperparameters. The command line takes its options and their help from here."""

from firth.methods.base import Method
from firth.methods.neural import NNLM, RNNLM, ELMo
from firth.methods.static import CBOW, LSA, PPMI, FastText, GloVe, OneHot, SkipGram
from firth.methods.transformers import BERT, GPT

METHODS: dict[str, type[Method]] = {
    kind.name: kind for kind in (SkipGram, CBOW, FastText, GloVe, PPMI, LSA, OneHot, NNLM, RNNLM, ELMo, GPT, BERT)
}
