import pytest

from tests.support.scripted_detector import run_routes
from transom.common.protocol.events import Crossing
from transom.tools.evaluation.acceptance import AcceptanceResult
from transom.tools.evaluation.diagnosis import BOUNDARY_REASON, NO_TRACK_REASON, MiscountDiagnoser
from transom.tools.evaluation.explain import TrackExplainer
from transom.tools.evaluation.ground_truth import GroundTruthCrossing

LINES = {"door": {"points": [[0.3, 0.5], [0.7, 0.5]], "inside": [0.5, 0.2]}}
COUNTED_ROUTE = [(0, 0.5, 1), (3, 0.5, 0)]
INWARD_BESIDE_LINE = [(0, 0.05, 1), (3, 0.05, 0)]
OUTWARD_BESIDE_LINE = [(0, 0.8, 0), (3, 0.8, 1)]


def diagnose_routes(routes, marks):
    events, pipeline = run_routes(routes, lines=LINES)
    explainer = TrackExplainer()
    for event in events:
        explainer.add_event(event)
    ground_truth = [GroundTruthCrossing(t, "door", direction, 2) for t, direction in marks]
    result = AcceptanceResult(ground_truth, [event for event in events if isinstance(event, Crossing)], 0.95)
    diagnoser = MiscountDiagnoser(explainer, pipeline.lines, pipeline.view, duration_s=10)
    return diagnoser.diagnose_miscounts(result.errors)


def test_miss_highlights_uncounted_person_who_walks_in_marked_direction():
    routes = [COUNTED_ROUTE, OUTWARD_BESIDE_LINE, INWARD_BESIDE_LINE]
    (diagnosis,) = diagnose_routes(routes, [(1.5, "in"), (1.5, "in")])
    assert "passed beyond the line's end" in diagnosis.reason
    assert diagnosis.locate_person(1.5) == pytest.approx((0.05, 0.5), abs=0.03)


def test_miss_beside_counted_person_blames_no_track():
    (diagnosis,) = diagnose_routes([COUNTED_ROUTE], [(1.5, "in"), (1.5, "in")])
    assert (diagnosis.reason, diagnosis.locate_person(1.5)) == (NO_TRACK_REASON, None)


@pytest.mark.parametrize(("t", "expected"), [(0.2, True), (5, False), (9.9, True)])
def test_miss_at_start_or_end_of_recording_says_so(t, expected):
    (diagnosis,) = diagnose_routes([COUNTED_ROUTE], [(1.5, "in"), (t, "out")])
    assert (BOUNDARY_REASON in diagnosis.reason) == expected


def test_false_count_highlights_counted_person():
    (diagnosis,) = diagnose_routes([COUNTED_ROUTE, INWARD_BESIDE_LINE], [])
    assert "counted in at 0:01.5" in diagnosis.reason
    assert diagnosis.locate_person(1.5) == pytest.approx((0.5, 0.5), abs=0.03)
