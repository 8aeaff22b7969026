"""Splits a gated association problem into independent subproblems."""

from typing import NamedTuple

import numpy as np

from transom.algorithms.types import BoolArray, IndexArray


class Cluster(NamedTuple):
    """A connected component of the gating graph, as sorted row and column indices."""

    tracks: IndexArray
    detections: IndexArray


def find_clusters(is_in_gate: BoolArray) -> list[Cluster]:
    """Return the clusters that have more than one pair, smallest first.

    Args:
        is_in_gate: (tracks, detections) mask of the candidate pairs.
    """
    has_conflict = (is_in_gate.sum(axis=0) > 1) | (is_in_gate.sum(axis=1, keepdims=True) > 1)
    # A component's key is its highest track index. `argwhere` returns the tracks in ascending order.
    components: dict[int, tuple[set[int], set[int]]] = {}
    key_by_detection: dict[int, int] = {}
    for track, detection in np.argwhere(is_in_gate & has_conflict).tolist():
        tracks, detections = components.setdefault(track, ({track}, set()))
        detections.add(detection)
        other_key = key_by_detection.setdefault(detection, track)
        if other_key != track:
            other_tracks, other_detections = components.pop(other_key)
            tracks |= other_tracks
            detections |= other_detections
            key_by_detection.update(dict.fromkeys(other_detections, track))
    clusters = [
        Cluster(np.array(sorted(tracks)), np.array(sorted(detections)))
        for tracks, detections in components.values()
    ]
    return sorted(clusters, key=lambda cluster: len(cluster.tracks) * len(cluster.detections))
