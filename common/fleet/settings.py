"""The `fleet` section of a device's settings. It imports no signature library, as the service loads it."""

from typing import Annotated

from msgspec import Meta

from transom.common.config.section import Section

PUBLIC_KEY_PATTERN = r"^[0-9a-fA-F]{64}\Z"


class FleetSettings(Section, frozen=True):
    public_key: Annotated[
        Annotated[str, Meta(pattern=PUBLIC_KEY_PATTERN, extra={"hint": "copy the text of fleet.pub"})] | None,
        Meta(description="The Ed25519 key that signs remote changes. Without it, the device accepts none."),
    ] = None
    provisioned_digest: Annotated[
        str | None,
        Meta(
            description="The settings digest of the device's bundle, against which drift is first measured."
        ),
    ] = None
    provisioned_serial: Annotated[
        int, Meta(ge=0, description="The last change that the bundle includes. Earlier ones are rejected.")
    ] = 0
