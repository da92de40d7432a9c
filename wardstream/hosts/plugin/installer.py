"""Putting a plugin's files where its host finds them."""

import json
import shutil
from abc import abstractmethod
from pathlib import Path

import yaml

from wardstream.errors import WardstreamError
from wardstream.home import write_private
from wardstream.hosts.hook.installer import Installer
from wardstream.hosts.hook.installing import AS_A_MODULE, own_program
from wardstream.hosts.hook.options import Options
from wardstream.hosts.hook.status import Installation
from wardstream.hosts.plugin.host import PluginHost

PACKAGE = Path(__file__).parents[2]
FLAGS = "flags.json"


class PluginInstaller(Installer):
    """An installation is known by its folder, which is all ours."""

    name: str
    coverage_gaps: tuple[str, ...]

    @abstractmethod
    def entry_files(self, folder: Path, settings: str) -> dict[Path, str]:
        """What the host loads, which starts the plugin with this JSON."""

    def problems(self) -> list[str]:
        """With the host's own settings."""
        return []

    def options_in(self, path: Path) -> Options:
        try:
            flags = [str(word) for word in json.loads((path / FLAGS).read_bytes())]
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
            flags = []
        return Options(PluginHost(self.name), [self.name, *flags])

    def install(self, path: Path, options: Options) -> bool:
        if options.send != "all":
            raise WardstreamError(
                f"--send {options.send} runs admission alone, which {self.title} does not have"
            )
        outdated = self._outdated(path, options)
        for file, text in outdated.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            write_private(file, text)
        return bool(outdated)

    def uninstall(self, path: Path) -> bool:
        present = [file for file in self._files(path, self.options_in(path)) if file.exists()]
        for file in present:
            file.unlink()
        shutil.rmtree(path, ignore_errors=True)
        return bool(present)

    def installation(self, project: Path) -> Installation:
        path = self.path("user", project)
        options = self.options_in(path)
        if not path.exists():
            return Installation(options, [], coverage_gaps=self.coverage_gaps)
        problems = self.problems()
        if outdated := self._outdated(path, options):
            remedy = f"run `wardstream hooks install --host {self.name}`"
            problems.append(f"{next(iter(outdated))} is not as this wardstream writes it: {remedy}")
        return Installation(options, [str(path)], problems, coverage_gaps=self.coverage_gaps)

    def _outdated(self, path: Path, options: Options) -> dict[Path, str]:
        files = self._files(path, options).items()
        return {
            file: text for file, text in files if not file.is_file() or file.read_bytes() != text.encode()
        }

    def _files(self, path: Path, options: Options) -> dict[Path, str]:
        """The entry comes last, so that a host never loads half a plugin."""
        folders = ("client/typescript", "hosts/plugin", f"hosts/{self.name}")
        sources = [source for folder in folders for source in sorted((PACKAGE / folder).glob("*.ts"))]
        copies = {
            path / source.relative_to(PACKAGE): source.read_text(encoding="utf-8") for source in sources
        }
        flags = {path / FLAGS: json.dumps(options.arguments[1:])}
        return copies | flags | self.entry_files(path, self._settings(options))

    def _settings(self, options: Options) -> str:
        """As `Settings` in judge.ts."""
        groups = yaml.safe_load((PACKAGE / "hosts" / self.name / "profiles.yaml").read_bytes())["groups"]
        tools = [group["tools"] for group in groups]
        python = own_program()[: -len(AS_A_MODULE)]
        settings = {
            "host": self.name,
            "home": options.home,
            "notes": options.notes.folder,
            "url": options.url,
            "tokenFile": options.token_file,
            "agent": options.agent,
            "onFailure": options.on_failure,
            "profiles": [name for some in tools for name in ([some] if isinstance(some, str) else some)],
            "readCheck": [*python, "-m", "wardstream.cli.plugin_reads", *options.arguments],
        }
        return json.dumps(settings, indent=2)
