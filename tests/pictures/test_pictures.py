from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import TOPICS, random_vectors
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from firth.pictures import map_layouts


def labels(path):
    return [node.text for node in ElementTree.parse(path).findall(".//{*}text")]


@pytest.mark.parametrize("shape", [(40, 6), (6, 40)])
def test_the_plane_is_pcas(shape):
    rows = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    ours = pdist(map_layouts.principal_plane(rows))
    theirs = pdist(PCA(2).fit_transform(normalize(rows)))
    np.testing.assert_allclose(ours / ours.max(), theirs / theirs.max(), atol=1e-4)


def test_the_other_layout_keeps_neighbours():
    random = np.random.default_rng(0)
    groups = np.arange(200) % 20
    rows = (random.normal(size=(20, 50))[groups] + random.normal(0, 0.6, (200, 50))).astype(np.float32)
    points = map_layouts.neighbor_plane(rows)
    assert (groups[cdist(points, points).argsort()[:, 1]] == groups).mean() > 0.95


def test_a_map_shows_words_and_their_neighbours(cli, trained, tmp_path):
    model = tmp_path / "model"
    trained.save(model)
    cli("plot", model, "cat", "北京", "-k", 5, "-o", tmp_path / "map.svg")
    assert sorted(labels(tmp_path / "map.svg")) == sorted(TOPICS[0] + TOPICS[2])
    cli("plot", model, "cat", "-k", 0, "-o", tmp_path / "map.PNG")
    assert (tmp_path / "map.PNG").read_bytes().startswith(b"\x89PNG")
    assert ".png or .svg" in cli("plot", model, "cat", "-o", tmp_path / "map.gif", fails=True)
    assert "cat" in cli("plot", model, "catt", "-o", tmp_path / "other.svg", fails=True)


def test_bert_maps_the_words_it_is_given(cli, tiny_folder, tmp_path):
    cli("plot", tiny_folder("bert"), "cat", "dog", "foxes", "-o", tmp_path / "map.svg")
    assert labels(tmp_path / "map.svg") == ["cat", "dog", "foxes"]


def test_words_stay_text_in_a_map_and_a_notebook(cli, tmp_path):
    words = ["<script>", "$x^$", "a&b"]
    vectors = random_vectors(words)
    vectors.save(tmp_path / "model")
    cli("plot", tmp_path / "model", "a&b", "-o", tmp_path / "map.svg")
    assert sorted(labels(tmp_path / "map.svg")) == sorted(words)
    assert [cell.text for cell in ElementTree.fromstring(vectors._repr_html_()).iter("th")] == words
