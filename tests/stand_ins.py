"""Small stand-ins for the files and variables that the manual's examples name."""

import lzma
import shutil
from itertools import islice
from types import SimpleNamespace

import smart_open
import torch
import transformers
from gensim.models import KeyedVectors
from helpers import to_gensim
from tiny_transformers import write_model
from tiny_wrapped import ARCHITECTURES, write_wrapped

import firth

# A folder that is named like a published model is loaded in its place.
PUBLISHED = {
    "google-bert/bert-base-uncased": "bert",
    "google-bert/bert-base-chinese": "bert",
    "sentence-transformers/all-MiniLM-L6-v2": "bert",
    "openai-community/gpt2": "gpt2",
    "answerdotai/ModernBERT-base": "modernbert",
}
READER = "distilbert/distilbert-base-cased-distilled-squad"
QUERIED = "The king and a man met a woman and a queen by the bank in New York with apple cat dog car doctor physician"
QUERIED += " paris cloud, and ice, steam, sun and moon"


def head(path, count):
    opener = lzma.open if path.suffix == ".xz" else open
    with opener(path, "rt", encoding="utf-8") as lines:
        return "".join(islice(lines, count))


def write_files(data, folder):
    paragraphs = head(data / "corpora/enwiki-raw-sample.txt.xz", 700).split("\n")
    english = "\n\n".join([*filter(None, paragraphs), *[QUERIED] * 9, *["In New York"] * 99])
    chinese = head(data / "corpora/zh-news.txt.xz", 600)
    reviews = head(data / "tasks/sst2/dev.tsv", 60)
    rated = [row.rsplit("\t", 1) for row in reviews.splitlines()[1:]]
    entities = head(data / "tasks/conll2003/eng.train", 2000)
    names_by_text = {
        english: ["corpus.txt", "wiki.txt", "news.txt", "ptb.train.txt", "tickets/all.txt", "papers/all.txt"],
        english[:2000]: ["dev.txt", "test.txt", "ptb.test.txt", "news-1.txt.gz"],
        chinese: ["zh-news.txt"],
        reviews: ["train.csv", "dev.csv", "test.csv", "new.csv", "labelled.csv", "评论.tsv"],
        "text,label\n" + "".join(f'"{text}",{label}\n' for text, label in rated): ["reviews.csv"],
        "".join(f"__label__{label} {text}\n" for text, label in rated): ["reviews.train", "reviews.valid"],
        entities: ["eng.train", "train.conll", "dev.conll", "test.conll"],
        "id,body\n" + "1,No sound\n" * 9: ["tickets.csv"],
        "king,man,5\ncat,dog,7\nsun,car,1\n": ["my-pairs.csv"],
        "question,answer\nthe cat,a dog\nthe sun,a moon\n": ["pairs.csv", "pairs-test.csv"],
        "text1,text2,score\nthe king,a man,5\nthe cat,a dog,7\nthe sun,a car,1\n": ["scored-pairs.csv"],
        "the\nof\n": ["stop.txt"],
        "user,item,time\n" + "".join(f"u{i % 6},SKU-{i % 5:04},{i}\n" for i in range(60)): ["clicks.csv"],
    }
    for text, names in names_by_text.items():
        for name in names:
            (folder / name).parent.mkdir(exist_ok=True)
            with smart_open.open(folder / name, "w", encoding="utf-8") as file:
                file.write(text)
    (folder / "wiki.txt.xz").write_bytes(lzma.compress(english.encode(), preset=0))
    (folder / "zh-news.txt.xz").write_bytes(lzma.compress(chinese.encode(), preset=0))
    (folder / "工单.csv").write_text("编号,正文\n" + "1,每段文本得到一个向量，请尽快退款\n" * 9, "gbk")
    (folder / "术语.txt").write_text("尽快\n", "gbk")


def write_models(folder):
    vectors = firth.train(folder / "corpus.txt", firth.SkipGram(epochs=1))
    vectors.export(folder / "glove.6B.100d.txt", format="glove")
    for name in ("model", "wiki", "news", "news-1990", "news-2020"):
        vectors.save(folder / name)
    firth.train(folder / "corpus.txt", firth.ELMo(dim=8, hidden=8), minutes=0.01).save(folder / "elmo")


def write_published(folder):
    for name, family in PUBLISHED.items():
        (folder / name).mkdir(parents=True)
        write = write_wrapped if family in ARCHITECTURES else write_model
        write(family, folder / name)
    reader = shutil.copytree(folder / "google-bert/bert-base-uncased", folder / READER)
    transformers.BertForQuestionAnswering(transformers.BertConfig.from_pretrained(reader)).save_pretrained(reader)


def remove(path):
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def variables():
    """What an example takes from the prose around it. Call it in the folder of the files."""
    vectors = firth.load("wiki")
    return {
        "firth": firth,
        "torch": torch,
        "KeyedVectors": KeyedVectors,
        "kv": to_gensim(vectors),
        "vectors": vectors,
        "wiki": vectors,
        "vectors_1990": vectors,
        "vectors_2020": vectors,
        "model": firth.load("google-bert/bert-base-uncased"),
        "corpus": firth.Corpus.read("corpus.txt"),
        "texts": ["The king met a woman.", "A cat by the bank"],
        "query": [SimpleNamespace(text=QUERIED)] * 9,
    }
