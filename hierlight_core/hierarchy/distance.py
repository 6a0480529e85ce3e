"""How far apart two classes are: equations 1 to 4 of the cascade paper."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist, squareform

Matrix = NDArray[np.float64]


def class_centroids(features: NDArray[np.floating], labels: NDArray[np.integer], classes: int) -> Matrix:
    """Equation 1. Return (C, D) means of the (N, D) features; a class with no samples gets NaN."""
    centroids = np.full((classes, features.shape[1]), np.nan)
    for label in np.unique(labels):
        centroids[label] = features[labels == label].mean(axis=0, dtype=np.float64)
    return centroids


def feature_distance(centroids: Matrix) -> Matrix:
    """Equation 2. Return (C, C) Euclidean distances as shares of the largest."""
    distances = squareform(pdist(centroids))
    return distances / (distances.max() or 1)


def confusion_distance(counts: Matrix, epsilon: float = 1e-9) -> Matrix:
    """Equation 3. Return (C, C) distances: 1 for classes never mixed up, 0 for inseparable ones.

    Rows are the true class. They are normalised, so that a common class cannot drown a rare one, and the
    result is clipped, as the equation goes below zero for classes confused more often than recognised.
    """
    totals = counts.sum(axis=1, keepdims=True)
    rates = np.divide(counts, totals, out=np.eye(len(counts)), where=totals > 0)
    recognised = np.diag(rates)
    distances = (1 - (rates + rates.T) / (recognised[:, None] + recognised + epsilon)).clip(0, 1)
    np.fill_diagonal(distances, 0)
    return distances


def hybrid_distance(centroids: Matrix, counts: Matrix, alpha: float) -> Matrix:
    """Equation 4."""
    return alpha * feature_distance(centroids) + (1 - alpha) * confusion_distance(counts)
