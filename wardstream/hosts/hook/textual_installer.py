"""Installing the hook in a `TextualHost`, which runs a call if its hook is late or gives no answer."""

import shlex
import shutil
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path

from wardstream.errors import WardstreamError
from wardstream.hosts.hook.host import Host
from wardstream.hosts.hook.installer import Installer
from wardstream.hosts.hook.installing import own_program
from wardstream.hosts.hook.last_resort import last_answer
from wardstream.hosts.hook.options import Options
from wardstream.hosts.hook.settings import SettingsFile
from wardstream.hosts.hook.status import Installation
from wardstream.topics.encoding import Json

# The hook keeps its own time once it has started, which on a busy machine can take long.
MARGIN_SECONDS = 60


class TextualInstaller(Installer):
    places = ("user", "project")
    takes_wait = True
    host: Host
    may_have_comments = False
    ticks_a_second = 1
    """The unit of a hook's `timeout`."""
    coverage_gaps: tuple[str, ...]

    @abstractmethod
    def obstacles(self, files: list[SettingsFile], project: Path) -> Iterator[str]:
        """What in the host's own settings keeps it from running the hook. The user's file comes first."""

    def options_in(self, path: Path) -> Options:
        return self._file(path).options()

    def install(self, path: Path, options: Options) -> bool:
        if options.send != "all":
            raise WardstreamError(
                f"--send selectors is for admission, which has no inventory of {self.title}"
            )
        return self._file(path).replace_hooks(
            {event: [self._group(event, options)] for event in self.host.kinds}
        )

    def uninstall(self, path: Path) -> bool:
        return self._file(path).replace_hooks({})

    def installation(self, project: Path) -> Installation:
        files = [self._file(path) for path in dict.fromkeys(self.path(one, project) for one in self.places)]
        ours = [file for file in files if any(file.entries())]
        problems = [problem for file in ours for problem in self._faults_in(file)]
        problems += self.obstacles(files, project)
        advice = ["the hook is in two files, so calls may be judged twice: uninstall one"] * (len(ours) > 1)
        places = [str(file.path) for file in ours]
        return Installation((ours or files)[-1].options(), places, problems, advice, self.coverage_gaps)

    def _file(self, path: Path) -> SettingsFile:
        return SettingsFile(path, self.host, self.title, may_have_comments=self.may_have_comments)

    def _group(self, event: str, options: Options) -> Json:
        command = shlex.join([*own_program(), "hook", *options.arguments])
        if options.on_failure != "continue":
            command += f" || echo {shlex.quote(last_answer(event))}"
        timeout = round((self._seconds_for(event, options) + MARGIN_SECONDS) * self.ticks_a_second)
        return {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}

    def _seconds_for(self, event: str, options: Options) -> float:
        return options.patience(self.host.kinds[event]) + options.waiting(self.host.kinds[event])

    def _faults_in(self, file: SettingsFile) -> Iterator[str]:
        again = f"run `wardstream hooks install --host {self.host.name}` again"
        entries = {entry.event: entry for entry in file.entries()}
        if missing := [event for event in self.host.kinds if event not in entries]:
            yield f"{file.path} has no hook for {', '.join(missing)}: {again}"
        for program in {entry.words[0] for entry in entries.values()}:
            if not shutil.which(program):
                yield f"{program} is gone: {again}"
        for event, entry in entries.items():
            timeout, needed = entry.handler.get("timeout"), self._seconds_for(event, file.options())
            if not isinstance(timeout, int | float) or timeout <= needed * self.ticks_a_second:
                yield f"the {event} hook needs a timeout above {needed:.0f} s, or it may be passed over: {again}"
