"""Remake the figures from the shipped networks: all of them, or those named."""

import argparse
import runpy
import time

import common
import mpsqcnn as mq

scripts = {path.stem: path for path in sorted(common.HERE.glob("[fbt]*_*.py"))}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help=f"any of {', '.join(scripts)}")
parser.add_argument("--pdf", action="store_true", help="write a PDF beside each PNG")
parser.add_argument("--retrain", action="store_true", help="retrain the networks of the tables")
options = parser.parse_args()
if unknown := set(options.names) - set(scripts):
    parser.error(f"no such figure: {', '.join(unknown)}")
common.PDF, common.RETRAIN = options.pdf, options.retrain
for name in options.names or scripts:
    started = time.monotonic()
    with mq.figure_style():
        runpy.run_path(str(scripts[name]))
    print(f"{name}: {time.monotonic() - started:.0f} s", flush=True)
