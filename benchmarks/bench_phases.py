"""The textbook's phases, solved and named from H alone; the gapped ones in two bases."""

from importlib import import_module
from itertools import islice

import mpsqcnn as mq
from measure import once, report

textbook = import_module("textbook")  # from the tests, which `measure` puts on the path


def identified(name, parameters, **options):
    for basis, build in {
        "given": lambda: mq.model(name, **parameters),
        "random": lambda: textbook.in_random_basis(name, parameters, seed=1),
    }.items():
        solving, found = once(lambda build=build: mq.ground_state(build(), **options))
        naming, phase = once(lambda found=found: mq.identify(found))
        row = {"model": f"{name} {parameters}", "basis": basis, "name": phase.name}
        yield phase, row | {"solving, s": solving, "naming, s": naming}


def gapped(name, parameters, expected, label, degeneracy):
    for phase, row in identified(name, parameters):
        # In another basis, an order lies along another axis.
        is_named = phase.name.split(" along")[0] == expected.split(" along")[0]
        yield row | {"right": is_named and (phase.label, phase.degeneracy) == (label, degeneracy)}


def gapless(name, parameters, charge, luttinger):
    # Where c is large, the solver takes minutes to run out of χ. The series does not depend on it.
    options = {"chi_max": 48} if charge > 1.5 else {}
    for phase, row in islice(identified(name, parameters, **options), 1):
        yield row | {
            "exact c": charge,
            "c": phase.central_charge,
            "error bar": phase.central_charge_error,
            "up to ξ": phase.scaling_length,
            "exact K": luttinger,
            "K": phase.luttinger_parameter,
        }


if __name__ == "__main__":
    list(identified(*textbook.GAPLESS[0][:2]))  # compiles the kernels
    report("phases-gapped", [r for case in textbook.GAPPED + textbook.WIDE for r in gapped(*case)])
    report("phases-gapless", [row for case in textbook.GAPLESS for row in gapless(*case)])
