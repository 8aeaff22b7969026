"""Builders of signed desired states."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from transom.common.fleet.messages import DesiredState, Target
from transom.common.fleet.signing import format_public_key, sign_state

PRIVATE_KEY = Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
PUBLIC_KEY = format_public_key(PRIVATE_KEY)


def build_signed_state(
    private_key=PRIVATE_KEY, *, settings=None, release=None, is_from_report=False, **fields
):
    defaults = {
        "v": 1,
        "site": "shop",
        "device": "front",
        "serial": 1,
        "change": "test",
        "previous": Target(),
    }
    limits = {"trial_s": 0.2, "timeout_s": 30}
    return sign_state(
        DesiredState(target=Target(settings, release, is_from_report), **(defaults | limits | fields)),
        private_key,
    )
