"""One of the two runs, in a process of its own."""

import argparse
import pickle
import sys
from pathlib import Path

from simwarp.cli import performed, run
from simwarp.cli.port.journal import Journal
from simwarp.device.bystander import stand_by
from simwarp.device.options import options_in_all_threads


def _run(arguments: argparse.Namespace) -> int:
    journal = Journal(arguments.journal)
    stand_by(journal.watch)
    with options_in_all_threads(journal.observe):
        return run.perform(arguments)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("simwarp port")
    run.configure(parser)
    given = pickle.loads(Path(sys.argv[1]).read_bytes())
    sys.exit(performed(argparse.Namespace(**given, parser=parser, command=_run)))
