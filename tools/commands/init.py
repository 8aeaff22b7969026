"""Write an initial configuration.

The file is short and commented, with one line across the middle of the image. An existing file is never
replaced.
"""

import argparse

from transom.tools.arguments import add_config_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_argument(parser)
    parser.add_argument(
        "--camera",
        metavar="SOURCE",
        help="picamera, jetson, usb, /dev/videoN, an rtsp:// address or a recording (default: detected); "
        "picamera:1 or jetson:1 selects the second connector",
    )
    parser.add_argument("--site", default="default", help="the shop or building")
    parser.add_argument("--id", help="this device's name (default: the host name)")
    parser.add_argument("--timezone", metavar="ZONE", help="such as Europe/Berlin (default: the system's)")
    parser.add_argument("--mqtt", metavar="URL", help="the broker, as mqtts://HOST:PORT")


def run(arguments: argparse.Namespace) -> int:
    from transom.tools.commissioning.initial_config import write_initial_config

    write_initial_config(
        arguments.config,
        site=arguments.site,
        device_id=arguments.id,
        timezone=arguments.timezone,
        camera_source=arguments.camera,
        mqtt_url=arguments.mqtt,
    )
    print(f"Wrote {arguments.config}. Next, `transom snapshot` shows the camera's view.")
    return 0
