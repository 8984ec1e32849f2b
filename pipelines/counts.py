#!/usr/bin/python3
"""Reads cudahistogram's messages, and turns each frame's counts into a NumPy array.

pipelines/counts.py ['SOURCE LINE']
"""

import argparse
import sys
from collections.abc import Iterator

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402

# A bin for each value of a 16-bit sample.
HISTOGRAM = "cudahistogram bins=65536 range-end=65536 post-counts=true"


def histograms(source: str) -> Iterator[tuple[int, NDArray[np.uint32]]]:
    """Plays the source, and yields each frame's number and counts."""
    pipeline = Gst.parse_launch_full(
        f"{source} ! {HISTOGRAM} ! fakesink", None, Gst.ParseFlags.FATAL_ERRORS
    )
    bus = pipeline.get_bus()
    pipeline.set_state(Gst.State.PLAYING)
    try:
        while True:
            # Python sees Ctrl-C only between waits.
            message = bus.timed_pop(Gst.SECOND // 10)
            if message is None:
                continue
            if message.type == Gst.MessageType.EOS:
                return
            if message.type == Gst.MessageType.ERROR:
                raise message.parse_error().gerror
            if message.type == Gst.MessageType.WARNING:
                print(message.parse_warning().gerror.message, file=sys.stderr)
            elif message.has_name("cudahistogram"):
                result = message.get_structure()
                counts = result.get_value("counts").get_data()
                yield result.get_value("frame"), np.frombuffer(counts, dtype="<u4")
    finally:
        pipeline.set_state(Gst.State.NULL)


def describe(counts: NDArray[np.uint32]) -> str:
    shares = counts[counts > 0] / counts.sum()
    entropy = (shares * np.log2(1 / shares)).sum()
    return f"{len(shares)} values, the commonest {counts.argmax()}, entropy {entropy:.3f} bits"


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints what each frame's histogram shows.")
    parser.add_argument(
        "source",
        nargs="?",
        default="visiontestsrc is-live=true num-buffers=60",
        help="a launch line that gives video",
    )
    source = parser.parse_args().source
    Gst.init(None)
    try:
        for frame, counts in histograms(source):
            print(f"frame {frame}: {describe(counts)}")
    except GLib.Error as error:
        sys.exit(f"counts.py: {error.message}")
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
