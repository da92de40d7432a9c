"""A file of examples, with the policy and the detector that it is played under."""

import time
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from wardstream.classifier import load_detector
from wardstream.config import named_config, read_config, vet
from wardstream.home import Home
from wardstream.policy.document import as_enforced
from wardstream.service.policy_tests.examples import read_examples
from wardstream.service.policy_tests.rehearsal import Rehearsal
from wardstream.service.policy_tests.running import Failure, first_failure

_detector = cache(load_detector)


class Suite:
    def __init__(self, path: Path, config_option: Path | None, home: Home) -> None:
        self.path = path
        self._file = read_examples(path)
        named = path.parent / self._file.policy if self._file.policy else None
        policy = config_option or named or named_config(None) or home.config
        config = read_config(policy)
        vet(config, policy)
        self._start = partial(
            Rehearsal,
            as_enforced(config.policy_document()),
            partial(_detector, config.classifier.model),
            config.footprint(home, config.server.port),
        )

    def results(self) -> Iterator[tuple[str, Failure | None]]:
        """Each session starts from nothing."""
        for example in self._file.sessions:
            yield example.name, first_failure(example, self._file, self._start, time.time_ns() // 1000)
