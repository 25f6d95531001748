"""k-means on unit vectors. If no one names the number of clusters, the silhouette chooses it."""

import numpy as np

from firth.base.arrays import Float32s, Int64s

MOST_CLUSTERS = 8
RESTARTS = 8
LEAST_SILHOUETTE = 0.15  # below which one cluster is preferred


def cluster_labels(vectors: Float32s, k: int | None, seed: int) -> Int64s:
    if k:
        return _k_means(vectors, k, seed)
    distances = 1 - vectors @ vectors.T
    candidates = [np.zeros(len(vectors), np.int64)]
    most = min(MOST_CLUSTERS, len(vectors) // 2)
    candidates += [_k_means(vectors, count, seed) for count in range(2, most + 1)]
    return max(candidates, key=lambda labels: _silhouette(distances, labels))


def _k_means(vectors: Float32s, k: int, seed: int) -> Int64s:
    from scipy.cluster.vq import kmeans, vq

    centroids, _ = kmeans(vectors, k, RESTARTS, seed=np.random.default_rng(seed))
    labels, _ = vq(vectors, centroids)
    return labels


def _silhouette(distances: Float32s, labels: Int64s) -> float:
    """How much nearer points lie to their own cluster than to the next (Rousseeuw 1987)."""
    is_member = labels[:, None] == np.unique(labels)  # points by clusters
    if is_member.shape[1] == 1:
        return LEAST_SILHOUETTE
    other_members = is_member.sum(axis=0) - is_member
    mean_distances = distances @ is_member / np.maximum(other_members, 1)
    to_own = mean_distances[is_member]
    to_next = np.where(is_member, np.inf, mean_distances).min(axis=1)
    silhouettes = (to_next - to_own) / np.maximum(np.maximum(to_own, to_next), 1e-4)
    is_alone = other_members[is_member] == 0
    return float(np.mean(np.where(is_alone, 0, silhouettes)))
