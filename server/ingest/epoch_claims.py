"""Handles what a cloned or renamed device reports about the epochs of its former name.

The broker's access list does not cover such a claim, so it never creates a device or an epoch. It is applied
only to an epoch that is already known: knowing the random epoch ID shows that the sender holds a copy.
"""

from collections.abc import Iterable, Iterator

import msgspec

from transom.common.config.section import Name
from transom.common.protocol.messages import DroppedOther, Health, OtherEpoch
from transom.server.db.base import Database
from transom.server.ingest.decoder import Message, SequencedEvent

MAX_CLAIMS_PER_BATCH = 5000


def collect_claims(messages: Iterable[Message]) -> list[OtherEpoch]:
    """Return the claims in `messages` whose names are valid in a topic. Health messages repeat any excess."""
    return list(filter(_has_valid_names, _generate_claims(messages)))[:MAX_CLAIMS_PER_BATCH]


def find_claimed_epoch_id(database: Database, claim: OtherEpoch) -> int | None:
    sql = "SELECT id FROM epochs JOIN fleet USING (device_id) WHERE site = ? AND device = ? AND name = ?"
    epoch_id: int | None = database.fetch_value(sql, claim.site, claim.device, claim.epoch)
    return epoch_id


def _generate_claims(messages: Iterable[Message]) -> Iterator[OtherEpoch]:
    for message in messages:
        content = message.content
        if isinstance(content, SequencedEvent):
            if isinstance(content.event, DroppedOther):
                yield _convert_to_claim(content.event)
        elif isinstance(content, Health):
            yield from content.other_epochs


def _convert_to_claim(dropped: DroppedOther) -> OtherEpoch:
    return OtherEpoch(
        epoch=dropped.of_epoch,
        first_seq=dropped.first_seq,
        last_seq=dropped.first_seq - 1,
        site=dropped.site,
        device=dropped.device,
        lines=dropped.lines,
    )


def _has_valid_names(claim: OtherEpoch) -> bool:
    try:
        msgspec.convert([claim.site, claim.device], list[Name])
    except msgspec.ValidationError:
        return False
    return True
