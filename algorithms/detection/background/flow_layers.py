"""Optical flow, clustered into layers of affine motion. The largest layer is the background."""

from typing import Annotated

import cv2
import numpy as np
from msgspec import Meta

from transom.algorithms.detection.background.affine_motion import (
    AffineGrid,
    compute_flow_distances,
    fit_affine_motion,
    fit_dominant_motion,
)
from transom.algorithms.detection.background.base import (
    SHOULDER_WIDTH_PIXELS,
    BackgroundModel,
    BackgroundOptions,
    YuvFrame,
)
from transom.algorithms.detection.background.blob_detector import create_background_method
from transom.algorithms.features.flow import DenseFlow, FlowField, compute_flow_support
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method
from transom.algorithms.types import FloatArray, Plane

SAMPLE_STRIDE = 3
K_MEANS_ITERATION_COUNT = 3
MIN_NEW_LAYER_ERROR_PIXELS = 0.3
"""No further layer is created once every flow sample is this near to a layer."""


class FlowLayersOptions(BackgroundOptions, frozen=True):
    layers: Annotated[int, Meta(ge=2, le=12, description="Maximum number of motion layers.")] = 5
    speed: Annotated[
        float,
        Meta(
            ge=0.1,
            le=10,
            description="Minimum speed relative to the background, in shoulder widths per second.",
        ),
    ] = 0.6


class FlowLayers(BackgroundModel):
    def __init__(self, options: FlowLayersOptions, first_frame: YuvFrame) -> None:
        self._options = options
        self._dense_flow = DenseFlow(first_frame.to_grey())
        self._previous_t = first_frame.t
        self._grid = AffineGrid(first_frame.luma.shape)

    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        elapsed_s = frame.compute_elapsed_s(self._previous_t)
        self._previous_t = frame.t
        grey = frame.to_grey()
        flow = self._dense_flow.compute_backward_flow(grey)
        layers = self._cluster_flow(flow)
        background_flow = self._grid.create_flow(layers[0])
        layer_flow = self._assign_layers(flow, layers)
        min_displacement = self._options.speed * SHOULDER_WIDTH_PIXELS * elapsed_s
        layer_scores = compute_flow_distances(layer_flow, background_flow) / min_displacement
        support = compute_flow_support(flow, grey, self._dense_flow.previous_grey, background_flow)
        scores: Plane = np.minimum(layer_scores[rows], support[rows])
        return scores

    def _cluster_flow(self, flow: FlowField) -> list[FloatArray]:
        """Run k-means with affine motions as its centres, and return them, largest layer first."""
        coordinates = self._grid.coordinates[::SAMPLE_STRIDE, ::SAMPLE_STRIDE].reshape(-1, 3)
        samples = flow[::SAMPLE_STRIDE, ::SAMPLE_STRIDE].reshape(-1, 2)
        layers = [fit_dominant_motion(coordinates, samples)]
        errors = compute_flow_distances(samples, coordinates @ layers[0])
        while len(layers) < self._options.layers and errors.max() > MIN_NEW_LAYER_ERROR_PIXELS:
            translation = np.zeros_like(layers[0])
            translation[0] = samples[errors.argmax()]
            layers.append(translation)
            errors = np.minimum(errors, compute_flow_distances(samples, coordinates @ translation))
        for _ in range(K_MEANS_ITERATION_COUNT):
            labels = compute_flow_distances(samples, coordinates @ np.array(layers)).argmin(axis=0)
            layer_sizes = np.bincount(labels)
            is_member_by_layer = [labels == label for label in np.argsort(-layer_sizes) if layer_sizes[label]]
            layers = [fit_affine_motion(coordinates, samples, is_member) for is_member in is_member_by_layer]
        return layers

    def _assign_layers(self, flow: FlowField, layers: list[FloatArray]) -> FlowField:
        """Return the flow of each pixel's nearest layer."""
        nearest_flow = np.empty_like(flow)
        min_errors = np.full(flow.shape[:2], np.inf, np.float32)
        for layer in layers:
            layer_flow = self._grid.create_flow(layer)
            errors = compute_flow_distances(flow, layer_flow)
            cv2.copyTo(layer_flow, (errors < min_errors).view(np.uint8), nearest_flow)
            min_errors = np.minimum(errors, min_errors)
        return nearest_flow


METHOD: Method[FlowLayersOptions, Detector] = create_background_method(
    name="flow-layers",
    summary="Clusters optical flow into affine layers, so the whole background may move, turn or zoom.",
    source="Wang and Adelson 1994; Porikli and Yilmaz, section 2.1.3",
    options_class=FlowLayersOptions,
    model_class=FlowLayers,
    bytes_per_pixel=lambda options: 80,
)
