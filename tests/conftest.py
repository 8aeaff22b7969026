import pytest

from tests.support.commands import require_or_skip
from transom.tools.local_broker import LocalBroker, find_mosquitto

# Long tests that do not fit into CI's 15 minutes on two cores. `make test-extended` runs them.
EXTENDED_TESTS = (
    "algorithms/detection/neural/test_centre_net.py::test_seated_person_keeps_the_only_track_for_half_an_hour_beside_a_bag[72]",
    "algorithms/detection/sliding_window/test_classifiers.py",
    "algorithms/pose/test_pose.py::test_gcmfa",
    "appliance/agent/test_several_cameras.py",
    "benchmarks/test_delivery_model.py::test_random_search_detects_planted_fault",
    "benchmarks/test_faults.py",
    "benchmarks/test_fleet.py",
    "e2e/test_packaging.py::test_installed_copy_runs_demo_outside_checkout[git]",
    "server/alerts/test_end_to_end.py",
    "server/dashboard/test_administration.py",
    "server/dashboard/test_fleet_demo.py",
    "server/dashboard/test_live_devices.py",
    "server/multicamera/test_accuracy.py",
    "tools/pose/test_command.py",
    "tools/test_method_selection.py",
    "tools/validation/test_page.py",
    "training/test_network_training.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(EXTENDED_TESTS):
            item.add_marker("extended")
        if "broker" in item.fixturenames:
            item.add_marker("broker")


@pytest.fixture
def broker(tmp_path_factory):
    """A Mosquitto broker that allows anonymous clients."""
    require_or_skip(find_mosquitto(), "Mosquitto")
    with LocalBroker(tmp_path_factory.mktemp("broker")) as running:
        yield running
