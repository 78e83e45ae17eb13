"""A coarse two-dimensional map of the queries."""

import numpy as np

from evaldrift.models.vectors import unit
from evaldrift.report import MAP_COLUMNS, MAP_ROWS

_SHARPNESS = 12.0


def map_cells(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each row's (column, row) on a grid, too coarse to give a query's embedding away.

    Plain PCA piles most topics on each other. So the groups get even places on a circle, similar
    ones side by side, and each query sits nearest the groups that it resembles most (RadViz).
    """
    centred = vectors - vectors.mean(axis=0)
    centroids = unit(np.array([centred[groups == g].mean(axis=0) for g in np.unique(groups)]))
    if len(centroids) < 2:
        return np.tile([MAP_COLUMNS // 2, MAP_ROWS // 2], (len(vectors), 1))
    plane = np.linalg.svd(centroids, full_matrices=False)[0][:, :2]
    angles = 2 * np.pi * np.argsort(np.argsort(np.arctan2(*plane.T))) / len(centroids)
    pull = np.exp(_SHARPNESS * centred @ centroids.T)
    places = pull @ np.c_[np.cos(angles), np.sin(angles)] / pull.sum(axis=1, keepdims=True)
    return np.rint((places + 1) / 2 * [MAP_COLUMNS - 1, MAP_ROWS - 1]).astype(int)
