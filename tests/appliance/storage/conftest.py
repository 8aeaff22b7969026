import pytest

from tests.support.outbox_helpers import make_visitor_events, open_outbox
from transom.appliance.storage.epoch_state import CountingProgress
from transom.appliance.storage.outbox import OUTBOX_FILE_NAME


@pytest.fixture
def path(tmp_path):
    return tmp_path / OUTBOX_FILE_NAME


@pytest.fixture
def first_epoch(path):
    """Store three visitors (six messages) at `path`, and return the id of their epoch."""
    with open_outbox(path) as outbox:
        outbox.append(make_visitor_events(3), CountingProgress(next_track=3), {"key": 1})
        return outbox.current_epoch.epoch
