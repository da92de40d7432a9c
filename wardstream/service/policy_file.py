"""In the embedded runtime, the configuration file's policy takes effect when someone changes the file."""

import asyncio
import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wardstream.config import Config, ConfigError, parse_config, read_config, vet, warn_of_flaws
from wardstream.errors import Refusal, WardstreamError
from wardstream.home import Home
from wardstream.policy.teams import without_teams
from wardstream.service.adoption import FileState, Followed, Reader, Step, step_for
from wardstream.service.released_defaults import format_1_digest
from wardstream.streams.embedded.log import SqliteLog
from wardstream.streams.pipeline import Pipeline
from wardstream.streams.publishing import publish_policy

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25
PRINCIPAL = "(configuration file)"
_FOLLOWED = "followed_file"
_FORMAT_1_DIGEST = "configuration_digest"


@dataclass(frozen=True)
class PolicyFile:
    pipeline: Pipeline
    log: SqliteLog
    home: Home
    reader: Reader
    last_run_us: int
    """When the log was last written before this start."""

    @property
    def is_service(self) -> bool:
        return self.reader is Reader.SERVICE

    async def adopt_if_changed(self, config: Config, *, was_just_saved: bool = False) -> None:
        """Nothing else undoes a `policy publish`: not a restart, an upgrade, a lost file or a forgotten option."""
        file, followed = _state_of(config, self.home), await _followed(self.log)
        in_force = (await self.pipeline.partition(0)).revision
        if in_force is None:
            step = Step.PUBLISH
        elif followed is None:
            step = await self._first_step(config, file, was_just_saved)
        else:
            step = step_for(
                file, followed, without_teams(in_force.policy), self.reader, is_named=config.file is not None
            )
        source = str(self.home.path / followed.file.path) if followed else "another file"
        if step is Step.REFUSE:
            raise WardstreamError(
                f"the policy in force is not that of {config.file}, and this home follows {source}: give that "
                f"file, or put this one in force with `wardstream policy publish {config.file}`"
            )
        if step is Step.PUBLISH:
            await asyncio.to_thread(vet, config, config.file or self.home.config)
        elif self.is_service:
            await asyncio.to_thread(warn_of_flaws, config, config.file or self.home.config)
        if step is Step.IGNORE:
            if (
                in_force
                and not file.is_policy(without_teams(in_force.policy))
                and (self.is_service or file.sets_policy)
            ):
                logger.warning(
                    "policy revision %d stays in force, since %s %s; `wardstream policy publish FILE` replaces it",
                    in_force.number,
                    self.home.path / file.path,
                    _why_ignored(file, followed),
                )
        elif step is Step.FOLLOW or await self._publish(config):
            was_by_service = followed is not None and followed.by_service and followed.file.path == file.path
            await follow(self.log, config, self.home, by_service=self.is_service or was_by_service)

    async def watch(self, running: Config) -> None:
        path = running.file or self.home.config
        seen = handled = None
        while True:
            await asyncio.sleep(POLL_SECONDS)
            before, seen = seen, await asyncio.to_thread(_read, path)
            # Half-way through a save the file is cut short, and would read as a laxer policy.
            if not seen.strip() or seen != before or seen == handled:
                continue
            try:
                config = await asyncio.to_thread(
                    parse_config, seen, warn=handled is not None, file=running.file
                )
                if handled is not None or _state_of(config, self.home) != _state_of(running, self.home):
                    await self.adopt_if_changed(config, was_just_saved=handled is not None)
                if config.deployment() != running.deployment():
                    logger.warning("%s: the changed deployment settings need a restart", path)
            except ConfigError as error:
                cause = str(error).removeprefix(f"{path}: ")
                logger.error("%s is refused, and the last valid policy stays: %s", path, cause)
            except WardstreamError as error:
                logger.error("%s is not in force yet: %s", path, error)
                continue
            handled = seen

    async def _first_step(self, config: Config, file: FileState, was_just_saved: bool) -> Step:
        """For a log of format 1, which does not know which file it follows."""
        if await self.log.note(_FORMAT_1_DIGEST) in (None, format_1_digest(config)):
            return Step.FOLLOW
        if not file.sets_policy:
            return Step.IGNORE
        # That release would have published an edit from before its last record, so such a file is another one.
        saved_us = (config.file or self.home.config).stat().st_mtime_ns // 1000
        is_edited = was_just_saved or saved_us > self.last_run_us
        return Step.PUBLISH if is_edited and self.reader is not Reader.OPERATOR else Step.IGNORE

    async def _publish(self, config: Config) -> bool:
        try:
            revision, notes = await publish_policy(
                self.pipeline, config.policy_document(), config.revision, PRINCIPAL
            )
        except Refusal as refusal:
            if refusal.code != "stale_policy":
                raise
            logger.error("the configuration file's policy is refused: %s", refusal.message)
            return False
        logger.info("policy revision %d is in force", revision)
        for note in notes:
            logger.warning("%s", note)
        return True


async def follow(log: SqliteLog, config: Config, home: Home, *, by_service: bool) -> None:
    """Note the file as it is now, so that only a later edit is published."""
    home_config = config if config.file is None else Config()
    if config.file is not None:
        with suppress(ConfigError):
            home_config = read_config(home.config, warn=False)
    note = json.dumps(Followed(_state_of(config, home), by_service, _state_of(home_config, home)))
    if note != await log.note(_FOLLOWED):
        await log.set_note(_FOLLOWED, note)


async def _followed(log: SqliteLog) -> Followed | None:
    if (note := await log.note(_FOLLOWED)) is None:
        return None
    file, by_service, home_file = json.loads(note)
    return Followed(FileState(*file), by_service, FileState(*home_file))


def _why_ignored(file: FileState, followed: Followed | None) -> str:
    if not file.sets_policy:
        return "sets no policy"
    return "is not the file that this home follows" if followed else "holds another, but was not edited since"


def _state_of(config: Config, home: Home) -> FileState:
    return FileState(
        config.place(home),
        config.revision,
        config.written_policy,
        sorted(config.model_fields_set - config.written_policy.keys() - {"revision", "classifier"})
        + ["classifier"] * bool({"model", "cut"} & config.classifier.model_fields_set),
    )


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""
