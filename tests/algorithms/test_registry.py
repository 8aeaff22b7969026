"""The method table, and the lookup of methods by their public names."""

import importlib
import pkgutil
import typing

import pytest

import transom.algorithms
from transom.algorithms.geometry.view import View
from transom.algorithms.interfaces import (
    Associator,
    Detector,
    MotionFilter,
    RateLimitedDetector,
    ReIdentifier,
    VisualTrackingStage,
)
from transom.algorithms.method_table import METHOD_MODULES
from transom.algorithms.registry import ROLES, Setup, choose_method, find_method, list_methods

RELEASED_NAMES = {
    "detector": """
        bayesian-layers centre-net corner-background covariance-boost eigenbackground flow-density
        flow-layers frame-difference gaussian-mixture haar-boost hidden-markov hog-cascade hog-svm
        intrinsic-images kalman-background kernel-density motion-history parts salient-flow
        silhouette-match single-gaussian sparse-dictionary wallflower wave-back
    """,
    "motion": "box-kalman extended-kalman kalman particle",
    "association": "jpda mht nearest optimal pmht",
    "follower": """
        active-appearance blocks colour-particles condensation covariance ensemble fragments ivt
        kalman-snake klt level-set manifold mean-shift mil none online-boost regression shape-match
        template wsl
    """,
    "recognition": "manifold-recognition none",
    "site": "hand-over overlap-fusion",
    "pose": "annealed gcmfa-pose",
}
ROLE_INTERFACES = {
    "detector": [Detector, RateLimitedDetector],
    "motion": [MotionFilter],
    "association": [Associator],
    "follower": [VisualTrackingStage | None],
    "recognition": [ReIdentifier | None],
}


@pytest.mark.parametrize("role", RELEASED_NAMES)
def test_every_released_method_name_is_found(role):
    for name in RELEASED_NAMES[role].split():
        method = find_method(role, name)
        assert (method.role, method.name) == (role, name)


@pytest.mark.parametrize("role", ROLES)
def test_table_agrees_with_each_methods_own_role_and_name(role):
    expected = [(role, name) for name in sorted(METHOD_MODULES[role])]
    assert [(method.role, method.name) for method in list_methods(role)] == expected


def test_every_module_that_defines_a_method_is_in_the_table():
    prefix = "transom.algorithms."
    module_names = [module.name for module in pkgutil.walk_packages(transom.algorithms.__path__, prefix)]
    defining_modules = {name for name in module_names if hasattr(importlib.import_module(name), "METHOD")}
    listed_modules = {prefix + name for modules in METHOD_MODULES.values() for name in modules.values()}
    assert defining_modules == listed_modules


@pytest.mark.parametrize("role", ROLE_INTERFACES)
def test_every_method_is_annotated_with_its_roles_interface(role):
    """The annotation of METHOD, or of its factory, makes the type checker verify it against its role."""
    for module_name in METHOD_MODULES[role].values():
        module = importlib.import_module(f"transom.algorithms.{module_name}")
        factory = getattr(module, "define_visual_method", None)
        annotation = (
            typing.get_type_hints(factory)["return"]
            if factory
            else typing.get_type_hints(module).get("METHOD")
        )
        type_arguments = typing.get_args(annotation)
        assert type_arguments, f"{module_name}.METHOD is not annotated as Method[options, interface]"
        assert type_arguments[1] in ROLE_INTERFACES[role], module_name


def test_find_method_returns_none_for_a_module_that_is_not_a_method():
    assert find_method("association", "assignment") is None


def test_choose_method_lists_the_alternatives_to_an_unknown_name():
    with pytest.raises(LookupError, match=r"'kalmann'.*extended-kalman"):
        choose_method("motion", "kalmann")


def test_neural_detector_is_rejected_without_a_model_loader():
    setup = Setup(View((64, 48), 0.2), max_tracks=1)
    with pytest.raises(ValueError, match="load_model"):
        choose_method("detector", "centre-net").build(setup)
