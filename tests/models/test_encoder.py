"""What every kind of model offers to the rest of firth."""

import pytest
from every_kind import KINDS, TEXTS

import firth
from firth.models.encoder import is_encoder


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")  # the models know few words
@pytest.mark.parametrize("name", [name for name in KINDS if " in " not in name])
def test_every_kind_is_an_encoder_or_holds_some(name):
    model = KINDS[name]()
    is_task = isinstance(model, firth.TaskModel)
    assert is_encoder(model) is not is_task
    for encoder in model.encoders if is_task else [model]:
        assert is_encoder(encoder)
        assert encoder.is_contextual == isinstance(encoder, firth.LanguageModel)
        assert encoder.dim in encoder.layer_widths
        assert {block.shape[1] for block in encoder.iter_embed(TEXTS[:1], None, None)} == {encoder.dim}


def test_a_path_a_corpus_and_a_class_are_no_encoders(topics):
    assert not any(map(is_encoder, ["model", topics, firth.Vectors]))
