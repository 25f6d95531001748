"""Each case changes a tiny model's tokenizer files. transformers says what the ids are then."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from helpers import refused
from tiny_transformers import HARD_TEXT, RELATIVES, Oracle, assert_close, edit_json, write_unigrams
from tokenizers import AddedToken, Regex, Tokenizer, normalizers, pre_tokenizers, processors

import firth

TEXTS = ["The Covid19 cat, <E1> runs<e1>", HARD_TEXT, " the  dog\n"]
SPARE_ROWS = 8

pytestmark = pytest.mark.filterwarnings("ignore:The model reads")


def settings(**changes):
    return lambda folder: edit_json(folder / "tokenizer_config.json", **changes)


def special_map(**changes):
    return lambda folder: edit_json(folder / "special_tokens_map.json", **changes)


def added_tokens(folder):
    size = transformers.AutoTokenizer.from_pretrained(folder).vocab_size
    edit_json(folder / "added_tokens.json", **{"<E1>": size + 1, "covid19": size})


def saved_with_markers(folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens([AddedToken("Covid19", lstrip=True)])
    tokenizer.add_special_tokens({"additional_special_tokens": ["<E1>"], "pad_token": "<own pad>"})
    tokenizer.save_pretrained(folder)


def saved(**parts):
    def save(folder):
        transformers.AutoTokenizer.from_pretrained(folder).save_pretrained(folder)
        library = Tokenizer.from_file(str(folder / "tokenizer.json"))
        for name, part in parts.items():
            setattr(library, name, part)
        library.save(str(folder / "tokenizer.json"))

    return save


def without(name):
    return lambda folder: (folder / name).unlink()


def renamed_specials(folder):
    text = (folder / "vocab.txt").read_text("utf-8")
    (folder / "vocab.txt").write_text(text.replace("[CLS]", "<s>").replace("[UNK]", "<?>"), "utf-8")
    special_map(cls_token="<s>", unk_token={"content": "<?>"})(folder)


def berts_tokenizer(folder):
    for name in ("vocab.json", "merges.txt"):
        (folder / name).unlink()
    shutil.copy(folder.parent / "vocab.txt", folder)
    edit_json(folder / "config.json", tokenizer_class="BertTokenizer")


def xlm_rs_tokenizer(folder):
    (folder / "vocab.txt").unlink()
    write_unigrams(folder)


GENERAL = settings(tokenizer_class="PreTrainedTokenizerFast")
BEGIN = processors.TemplateProcessing("<|endoftext|> $A", special_tokens=[("<|endoftext|>", 0)])
TIDY = normalizers.Sequence([normalizers.Strip(), normalizers.Replace(Regex(" {2,}"), " ")])
CASES = {
    "added": ("bert", added_tokens),
    "added-special": ("bert", added_tokens, settings(additional_special_tokens=["<E1>"])),
    "added-in-map": ("bert", added_tokens, special_map(additional_special_tokens=["<E1>"])),
    "only-in-map": ("bert", special_map(additional_special_tokens=["<E1>"])),
    "decoder-wins": ("bert", added_tokens, settings(added_tokens_decoder={"500": {"content": "uns"}})),
    "markers": ("bert", saved_with_markers),
    "split-markers": ("bert", saved_with_markers, settings(split_special_tokens=True)),
    "renamed": ("bert", renamed_specials),
    "cased": ("bert", settings(do_lower_case=False, strip_accents=True, tokenize_chinese_chars=False)),
    "class-over-file": ("bert", settings(do_lower_case=False), saved(), without("tokenizer_config.json")),
    "file-over-settings": ("bert", saved(), settings(do_lower_case=False), GENERAL),
    "own-frame": ("bert", saved(post_processor=processors.RobertaProcessing(("[SEP]", 3), ("[CLS]", 2))), GENERAL),
    "distilbert": ("bert", settings(tokenizer_class="DistilBertTokenizerFast")),
    "electra": ("bert", settings(tokenizer_class="ElectraTokenizer")),
    "bos": ("gpt2", settings(add_bos_token=True)),
    "bos-eos": ("gpt2", settings(add_bos_token=True, add_eos_token=True, bos_token="<new>")),
    "bos-saved": ("gpt2", settings(add_bos_token=True), saved()),
    "bos-beside-file": ("gpt2", saved(), settings(add_bos_token=True)),
    "bos-in-file": ("gpt2", saved(post_processor=BEGIN)),
    "space": ("gpt2", settings(add_prefix_space=True)),
    "space-beside-file": ("gpt2", saved(), settings(add_prefix_space=True)),
    "gpt-added": ("gpt2", added_tokens),
    "gpt-markers": ("gpt2", saved_with_markers),
    "gpt-with-berts": ("gpt2", berts_tokenizer),
    "first-gpt-added": ("openai-gpt", added_tokens, saved()),
    "roberta": ("roberta",),
    "roberta-space": ("roberta", saved(), settings(add_prefix_space=True)),
    "roberta-markers": ("roberta", saved_with_markers),
    "xlm-roberta-without-settings": ("xlm-roberta", without("tokenizer_config.json")),
    "xlm-roberta-no-space": ("xlm-roberta", settings(add_prefix_space=False)),
    "xlm-roberta-older-steps": ("xlm-roberta", saved(normalizer=TIDY, pre_tokenizer=pre_tokenizers.Metaspace())),
    "xlm-roberta-markers": ("xlm-roberta", saved_with_markers),
    "bert-with-xlm-rs": ("bert", xlm_rs_tokenizer),
    "bert-with-xlm-rs-file": ("bert", xlm_rs_tokenizer, GENERAL),
    "mpnet-cased": ("mpnet", settings(do_lower_case=False)),
    "mpnet-saved": ("mpnet", saved()),
}


@pytest.fixture(scope="module")
def roomy(tiny_folder, tmp_path_factory):
    """The tiny models with rows for some more pieces."""
    folders = tmp_path_factory.mktemp("roomy")
    for kind in ("bert", "gpt2", "openai-gpt", *RELATIVES):
        model = Oracle(shutil.copytree(tiny_folder(kind), folders / kind)).model
        torch.manual_seed(0)
        model.resize_token_embeddings(model.config.vocab_size + SPARE_ROWS, mean_resizing=False)
        model.save_pretrained(folders / kind)
    return folders


@pytest.fixture
def changed(roomy, tmp_path):
    def changed(kind, *changes):
        shutil.copy(roomy / "bert/vocab.txt", tmp_path)
        folder = shutil.copytree(roomy / kind, tmp_path / "model")
        for change in changes:
            change(folder)
        return folder

    return changed


def assert_same_ids(model, tokenizer):
    parts = model.parts
    for texts in [*([text] for text in TEXTS), TEXTS[:2]]:
        pieces = [found.ids for found in parts.tokenizer.split(texts)]
        frame = parts.template.frame(len(texts))
        expected = tokenizer(*texts)
        assert frame.ids(*pieces).tolist() == expected["input_ids"]
        if not parts.architecture.is_causal:
            segments = frame.segment_ids(*pieces).tolist() if parts.template.has_segments else None
            assert segments == expected.get("token_type_ids")


@pytest.mark.parametrize("case", CASES)
def test_the_ids_are_transformers_also_after_a_save_and_an_export(changed, case, tmp_path):
    folder = changed(*CASES[case])
    theirs = transformers.AutoTokenizer.from_pretrained(folder)
    firth.load(folder).save(tmp_path / "saved")
    model = firth.load(tmp_path / "saved")
    assert_same_ids(model, theirs)
    model.export(tmp_path / "export")
    assert_same_ids(model, transformers.AutoTokenizer.from_pretrained(tmp_path / "export"))
    assert_same_ids(firth.load(tmp_path / "export"), theirs)


@pytest.mark.parametrize("case", ["bos", "bos-eos", "gpt-with-berts"])
def test_a_gpt_reads_its_text_within_its_frame(changed, case, tmp_path):
    model = firth.load(changed(*CASES[case]), precision="float32")
    model.export(tmp_path / "export")
    oracle = Oracle(tmp_path / "export")
    states = oracle.states("the cat")[-1]
    before = len(model.parts.template.single.before)
    assert before == 1
    assert_close(model.embed("the cat")[0], states.mean(0))
    assert_close(model.encode("the cat")[0].matrix[0], states[before])
    if case == "bos":
        assert model.generate("the cat", max_tokens=5, temperature=0) == oracle.generate("the cat", 5)
        ids = oracle.tokenizer("\nthe cat\n", return_tensors="pt")["input_ids"]
        loss = torch.nn.functional.cross_entropy(oracle.model(ids).logits[0, 1:-1], ids[0, 2:])
        assert model.perplexity(["the cat"]).perplexity == pytest.approx(np.exp(loss.item()), rel=1e-4)


def test_a_pad_without_a_row_does_no_harm(tiny, tiny_folder, tmp_path):
    folder = shutil.copytree(tiny_folder("gpt2"), tmp_path / "model")
    settings(pad_token="<own pad>")(folder)
    saved()(folder)
    assert "<own pad>" in [
        token["content"] for token in json.loads((folder / "tokenizer.json").read_bytes())["added_tokens"]
    ]
    np.testing.assert_array_equal(firth.load(folder, precision="float32").embed(TEXTS), tiny("gpt2").embed(TEXTS))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (saved(pre_tokenizer=pre_tokenizers.Whitespace()), "pre_tokenizer is Whitespace"),
        (saved(post_processor=processors.TemplateProcessing("$A", "$B $A")), "swaps"),
        (settings(fast_tokenizer_files=["tokenizer.4.0.json"]), "fast_tokenizer_files"),
    ],
    ids=range(3),
)
def test_what_is_not_followed_is_refused_by_name(changed, change, message):
    with refused(message):
        firth.load(changed("gpt2", change))
