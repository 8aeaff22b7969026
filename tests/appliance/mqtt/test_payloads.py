import pytest
from msgspec.structs import replace

from tests.support.outbox_helpers import IDENTITY
from transom.appliance.mqtt.payloads import list_earlier_epochs, list_other_epochs
from transom.appliance.storage.epoch_state import EpochState
from transom.common.protocol.messages import EarlierEpoch, OtherEpoch

TOTALS = {"door": {"in": 3, "out": 0}}
CURRENT_EPOCH = EpochState(IDENTITY, "current", last_seq=2)
EPOCHS = [
    EpochState(replace(IDENTITY, device="old"), "renamed", last_seq=6, line_totals=TOTALS),
    EpochState(IDENTITY, "evicted", first_seq=5, last_seq=4),
    EpochState(replace(IDENTITY, machine="board-2"), "earlier", last_seq=6, line_totals=TOTALS),
    CURRENT_EPOCH,
]


def test_earlier_epochs_are_those_with_messages_under_current_name():
    assert list_earlier_epochs(EPOCHS, CURRENT_EPOCH) == [EarlierEpoch("earlier", 1, 6, TOTALS)]


def test_other_epochs_are_those_under_another_name():
    assert list_other_epochs(EPOCHS, CURRENT_EPOCH) == [OtherEpoch("renamed", 1, 6, "shop", "old", TOTALS)]


@pytest.mark.parametrize(("epoch_count", "page_count"), [(1, 1), (8, 1), (9, 2), (100, 13)])
def test_consecutive_reports_list_every_earlier_epoch_once(epoch_count, page_count):
    epochs = [EpochState(IDENTITY, str(index), last_seq=1) for index in range(epoch_count)]
    pages = [list_earlier_epochs(epochs, CURRENT_EPOCH, 5 + index) for index in range(page_count)]
    assert sorted(int(span.epoch) for page in pages for span in page) == list(range(epoch_count))
