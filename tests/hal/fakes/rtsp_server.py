"""GStreamer's RTSP server on loopback, with H.264 and digest authentication.

Arguments: port, user name, password, pixel aspect ratio. SIGUSR1 freezes the image for the connected
clients, like a hung encoder.
"""

import signal
import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtsp", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

PIPELINE = (
    "videotestsrc name=source is-live=true pattern=smpte"
    " ! video/x-raw,format=I420,width=320,height=180,framerate=30/1,pixel-aspect-ratio={pixel_aspect_ratio}"
    " ! x264enc tune=zerolatency speed-preset=ultrafast pass=quant key-int-max=5"
    " ! rtph264pay name=pay0 config-interval=1"
)


def main(port, username, password, pixel_aspect_ratio):
    Gst.init([])
    sessions = []
    factory = GstRtspServer.RTSPMediaFactory()
    factory.set_launch(f"( {PIPELINE.format(pixel_aspect_ratio=pixel_aspect_ratio)} )")
    factory.set_protocols(GstRtsp.RTSPLowerTrans.TCP)
    factory.connect("media-configure", lambda _, media: sessions.append(media.get_element()))
    role = "viewer, media.factory.access=(boolean)true, media.factory.construct=(boolean)true"
    factory.add_role_from_structure(Gst.Structure.new_from_string(role))

    token = GstRtspServer.RTSPToken()
    token.set_string("media.factory.role", "viewer")
    auth = GstRtspServer.RTSPAuth()
    auth.set_supported_methods(GstRtsp.RTSPAuthMethod.DIGEST)
    auth.add_digest(username, password, token)

    server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
    server.set_auth(auth)
    server.get_mount_points().add_factory("/door", factory)
    server.attach(None)

    def freeze_image():
        for session in sessions:
            session.get_by_name("source").set_property("pattern", "smpte100")  # Colour bars without noise.
        return True

    GLib.unix_signal_add(GLib.PRIORITY_DEFAULT, signal.SIGUSR1, freeze_image)
    print("listening", flush=True)
    GLib.MainLoop().run()


if __name__ == "__main__":
    main(*sys.argv[1:])
