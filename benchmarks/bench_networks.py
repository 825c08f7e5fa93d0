"""Training from scratch on all cores, and the default network's share of the default diagram."""

from tempfile import TemporaryDirectory

import mpsqcnn as mq
from measure import once, report

SEED = 11


def diagram_share():
    """The diagram is solved without a network. A second run then adds only the network's columns.

    That run also starts its workers and draws again, so the share is an upper bound.
    """
    with TemporaryDirectory() as folder:
        solving = once(lambda: mq.phase_diagram(out=folder, networks=[]))[0]
        voting = once(lambda: mq.phase_diagram(out=folder))[0]
    return {"task": "default diagram", "s": solving + voting, "network's s": voting}


def from_scratch():
    taken, network = once(lambda: mq.train(seed=SEED))
    found = mq.evaluate(network, shots=100)
    row = {"accuracy %": 100 * found.exact_accuracy, "with 100 shots %": 100 * found.accuracy}
    return {"task": f"train, seed {SEED}", "s": taken, **row}


if __name__ == "__main__":
    report("networks", [diagram_share(), from_scratch()])
