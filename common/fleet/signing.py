"""Signs and verifies desired states with Ed25519."""

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from transom.common.errors import TransomError
from transom.common.fleet.messages import FLEET_PROTOCOL_VERSION, MAX_PAYLOAD_BYTES, DesiredState, SignedState

SIGNATURE_CONTEXT = b"transom desired state\n"
"""Precedes the signed text, so that a signature made for another purpose is not valid here."""


class RejectedStateError(TransomError):
    """A desired state is not accepted. The message gives the reason."""


def format_public_key(private_key: Ed25519PrivateKey) -> str:
    return private_key.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw).hex()


def sign_state(state: DesiredState, private_key: Ed25519PrivateKey) -> SignedState:
    """Raises `RejectedStateError` if the result is too large for a device."""
    text = msgspec.json.encode(state)
    signed = SignedState(text.decode(), private_key.sign(SIGNATURE_CONTEXT + text).hex())
    _check_size(msgspec.json.encode(signed))
    return signed


def decode_signed_state(payload: bytes) -> SignedState:
    """Return the payload of `desired`, not verified. Raises `RejectedStateError`."""
    _check_size(payload)
    try:
        return msgspec.json.decode(payload, type=SignedState)
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        raise RejectedStateError("the message is not a signed state") from None


def verify_state(signed: SignedState, public_key: str, site: str, device: str) -> DesiredState:
    """Return the state in `signed`. Its text is parsed only after the signature is verified.

    Raises:
        RejectedStateError: `public_key` did not sign it, or it is addressed to another device.
    """
    key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key))
    try:
        key.verify(bytes.fromhex(signed.signature), SIGNATURE_CONTEXT + signed.state.encode())
    except InvalidSignature:
        raise RejectedStateError("the signature is not valid for fleet.public_key") from None
    state = decode_state(signed)
    if (state.site, state.device) != (site, device):
        raise RejectedStateError(f"the state is for {state.site}/{state.device}, not for {site}/{device}")
    return state


def decode_state(signed: SignedState) -> DesiredState:
    """Return the state in `signed` without verifying it. Raises `RejectedStateError`."""
    try:
        state = msgspec.json.decode(signed.state, type=DesiredState)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise RejectedStateError(f"the state is not valid: {error}") from None
    if state.v != FLEET_PROTOCOL_VERSION:
        raise RejectedStateError(f"v must be {FLEET_PROTOCOL_VERSION}, got {state.v}")
    return state


def _check_size(payload: bytes) -> None:
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise RejectedStateError(f"the message is larger than the limit of {MAX_PAYLOAD_BYTES} bytes")
