"""Runs Home Assistant's core and MQTT integration without the web server, in Home Assistant's environment.

The arguments are a configuration directory and the port of a broker on loopback. For each line on standard
input, it prints the states of all entities as one line of JSON.
"""

import asyncio
import json
import logging
import sys
from types import MappingProxyType
from typing import Any

from homeassistant import config_entries, core, loader, setup
from homeassistant.helpers import (
    area_registry,
    device_registry,
    entity,
    entity_registry,
    frame,
    issue_registry,
    restore_state,
    template,
    translation,
)


async def start_core(config_directory: str, broker_port: int) -> Any:
    hass = core.HomeAssistant(config_directory)
    hass.config.skip_pip = True
    hass.config.components.update({"http", "file_upload"})
    for helper in (loader, entity, frame, template, translation):
        helper.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    for registry in (area_registry, device_registry, entity_registry, issue_registry, restore_state):
        await registry.async_load(hass)
    await hass.config_entries.async_initialize()
    await setup.async_setup_component(hass, "mqtt", {})
    if not hass.config_entries.async_entries("mqtt"):
        entry = config_entries.ConfigEntry(
            domain="mqtt",
            title="MQTT",
            source="user",
            data={"broker": "127.0.0.1", "port": broker_port},
            options={},
            version=1,
            minor_version=2,
            unique_id=None,
            discovery_keys=MappingProxyType({}),
            subentries_data=None,
        )
        await hass.config_entries.async_add(entry)
    await hass.async_start()
    return hass


async def main() -> None:
    logging.basicConfig(level=logging.WARNING)
    hass = await start_core(sys.argv[1], int(sys.argv[2]))
    while await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps({state.name: state.state for state in hass.states.async_all()}), flush=True)
    await hass.async_stop()


if __name__ == "__main__":
    asyncio.run(main())
