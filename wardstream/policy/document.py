"""The policy: the part of the configuration that decides, and that enters the log."""

import json
from collections.abc import Callable, Collection, Mapping
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Annotated, Literal, Self, TypeAlias, TypeVar

from pydantic import AfterValidator, Field, ValidationError, field_validator, model_validator

from wardstream.errors import Refusal
from wardstream.policy.actions.matrix import normalise_name
from wardstream.policy.actions.profiles import Remembering, ToolProfile, profile_of
from wardstream.policy.actions.settings import CallSettings
from wardstream.policy.admission import AdmissionPolicy, RiskGates
from wardstream.policy.exemptions.entries import Exemption, InstructionFiles, with_own_ids
from wardstream.policy.provenance.addresses import EMAIL, NUMBER, key_of
from wardstream.policy.provenance.allowed import check_pattern
from wardstream.policy.rules.argument_rules import ArgumentRule, with_distinct_ids
from wardstream.policy.senders.ids import normalise_sender
from wardstream.policy.shell import ShellPolicy
from wardstream.policy.thresholds import BaseThresholds
from wardstream.topics import limits
from wardstream.topics.encoding import Json
from wardstream.topics.fields import Id, Name
from wardstream.topics.footprint import Footprint
from wardstream.topics.requests import TOOL_RESULT
from wardstream.topics.validation import Model, Section, describe, dotted, overrides_of
from wardstream.topics.verdicts import Trust

Value = TypeVar("Value")

Sender = Annotated[Name, AfterValidator(normalise_sender)]
ActionType = Annotated[Id, AfterValidator(normalise_name)]
EVERY_SENDER = "global"


def _with_normal_keys(entries: dict[str, Value], normalise: Callable[[str], str]) -> dict[str, Value]:
    normal: dict[str, Value] = {}
    for key, value in entries.items():
        if normal.setdefault(normalise(key), value) != value:
            raise ValueError(f"{normalise(key)!r} is given twice, with different values")
    return normal


class ClassifierPolicy(Section):
    threshold: BaseThresholds = BaseThresholds()
    instruction_files: InstructionFiles = InstructionFiles()
    exempt: Annotated[list[Exemption], AfterValidator(with_own_ids)] = []


class Modifier(Section):
    block: float = Field(0.0, ge=-1, le=1)
    flag: float = Field(0.0, ge=-1, le=1)


_CHANNELS: dict[str, Trust] = {
    "owner_dm": "high",
    "trusted_group": "medium",
    "public_group": "low",
    "email_body": "low",
    "webhook": "untrusted",
    "skill_input": "untrusted",
}
_MODIFIERS: dict[Trust, Modifier] = {
    "high": Modifier(block=0.05, flag=0.10),
    "medium": Modifier(),
    "low": Modifier(block=-0.05, flag=-0.10),
    "untrusted": Modifier(block=-0.10, flag=-0.20),
}


class TrustPolicy(Section):
    channel_defaults: dict[str, Trust] = _CHANNELS
    threshold_modifiers: dict[Trust, Modifier] = _MODIFIERS
    auto_promote_after: int = Field(5, ge=1)
    demote_on_block: bool = True
    owners: list[Sender] = []
    contacts: dict[str, Literal["trusted", "blocked"]] = {}

    @field_validator("channel_defaults")
    @classmethod
    def _add_to_default_channels(cls, channels: dict[str, Trust]) -> dict[str, Trust]:
        channels = _with_normal_keys(channels, normalise_name)
        if channels.get(TOOL_RESULT, "untrusted") != "untrusted":
            raise ValueError(f"{TOOL_RESULT} is always untrusted")
        return _CHANNELS | channels

    @field_validator("threshold_modifiers")
    @classmethod
    def _replace_default_levels(cls, modifiers: dict[Trust, Modifier]) -> dict[Trust, Modifier]:
        return _MODIFIERS | modifiers

    @field_validator("contacts")
    @classmethod
    def _normalise_contacts(cls, contacts: dict[str, Value]) -> dict[str, Value]:
        return _with_normal_keys(contacts, normalise_sender)


class StaticRule(Section):
    action_type: ActionType
    source_scope: Sender = EVERY_SENDER


class GatingPolicy(Section):
    provenance: Literal["balanced", "strict"] = "balanced"
    allowlist_learning: bool = False
    guard_allowlist_on_flag: bool = True
    static_rules: list[StaticRule] = []
    allowed_destinations: list[Annotated[Name, AfterValidator(check_pattern)]] = []
    allow_owner_addresses: bool = True
    approval_ttl_seconds: float = Field(900.0, gt=0, le=30 * 86400)
    infer_profiles: bool = True
    relay: Literal["limited", "always", "never"] = "limited"


class AuditPolicy(Section):
    log_raw_input: bool = True
    raw_input_max_chars: int = Field(200, ge=0, le=limits.SNIPPET_LENGTH)
    retention_days: int | None = Field(None, ge=1)


if TYPE_CHECKING:
    ThresholdOverrides: TypeAlias = Section
    GatingOverrides: TypeAlias = Section
else:
    ThresholdOverrides, GatingOverrides = overrides_of(BaseThresholds), overrides_of(GatingPolicy)

Enforcement = Literal["enforce", "shadow"]
RuleList = Annotated[list[ArgumentRule], AfterValidator(with_distinct_ids)]


class AgentClassifier(Section):
    threshold: ThresholdOverrides = ThresholdOverrides()


class AgentSection(Section):
    """What differs for some agents. A null leaves the key as it is."""

    serves: Literal["owner", "customers"] | None = None
    enforcement: Enforcement | None = None
    classifier: AgentClassifier = AgentClassifier()
    action_gating: GatingOverrides = GatingOverrides()
    tools: dict[str, ToolProfile] = {}
    rules: RuleList = []
    published_by: Name | None = None
    """The team's token, which the service fills in."""


class Policy(Section):
    enforcement: Enforcement = "enforce"
    classifier: ClassifierPolicy = ClassifierPolicy()
    trust: TrustPolicy = TrustPolicy()
    action_gating: GatingPolicy = GatingPolicy()
    audit: AuditPolicy = AuditPolicy()
    tools: dict[str, ToolProfile] = {}
    shell: ShellPolicy = ShellPolicy()
    rules: RuleList = []
    agents: Annotated[dict[Name, AgentSection], Field(max_length=limits.AGENT_SECTIONS)] = {}
    version: Literal[1] | None = None
    """So that an OpenACA document can be pasted in whole."""
    admission: AdmissionPolicy | None = None
    risk_gates: RiskGates | None = None

    @model_validator(mode="after")
    def _sections_fit(self) -> Self:
        ids = {rule.id for rule in self.rules}
        for name, section in self.agents.items():
            if taken := ids.intersection(rule.id for rule in section.rules):
                raise ValueError(
                    f"{dotted(('agents', name, 'rules'))}: the top level has a rule {min(taken)!r} too"
                )
            threshold = self.under(self.sections_over(name)).classifier.threshold
            if threshold.flag > threshold.block:
                cause = f"flag ({threshold.flag}) must not be above block ({threshold.block})"
                raise ValueError(f"{dotted(('agents', name, 'classifier', 'threshold'))}: {cause}")
        return self

    def sections_over(self, agent_id: str) -> tuple[str, ...]:
        """The names of those that cover it, from the one that says the least to the one that says the most."""
        names = (name for name in self.agents if name == agent_id or fnmatchcase(agent_id, name))
        return tuple(sorted(names, key=lambda name: (name == agent_id, len(name), name)))

    def for_agent(self, agent_id: str) -> "Policy":
        """The top level with the agent's sections laid over it. Every verdict goes by this."""
        return self._for_agent(agent_id) if self.agents else self

    @cached_property
    def _for_agent(self) -> Callable[[str], "Policy"]:
        under = lru_cache(maxsize=1024)(self.under)

        @lru_cache(maxsize=4096)
        def select(agent_id: str) -> Policy:
            is_capped = any(rule.goes_by_alarms for rule in self.block_rules_over(agent_id))
            return under(self.sections_over(agent_id), is_capped=is_capped)

        return select

    def under(self, names: tuple[str, ...], *, is_capped: bool = False) -> "Policy":
        """With these sections, in this order. If `is_capped`, they can only lower the thresholds."""
        sections = {name: self.agents[name] for name in names}
        return AgentsPolicy.of(self, sections, is_capped=is_capped) if names else self

    def block_rules_over(self, agent_id: str) -> list[ArgumentRule]:
        """Those of the top level, which no section lifts."""
        return [one for one in self.top_level.rules if one.outcome == "block" and one.covers_agent(agent_id)]

    @property
    def top_level(self) -> "Policy":
        return self

    @property
    def customer_tools(self) -> Collection[str] | None:
        """The names and globs of the tools that customers may use. None for an agent that serves its owner."""
        return None

    @property
    def governs_components(self) -> bool:
        return self.admission is not None or self.risk_gates not in (None, RiskGates())

    @property
    def is_enforced(self) -> bool:
        return self.enforcement == "enforce"

    def enforces_nothing_for(self, agent_id: str) -> bool:
        """Of an agent's own policy. A section's shadow mode does not lift a block rule of the top level."""
        return not (self.is_enforced or (self.top_level.is_enforced and self.block_rules_over(agent_id)))

    @cached_property
    def allowed_keys(self) -> list[str]:
        return [key_of(pattern) for pattern in self.action_gating.allowed_destinations]

    @cached_property
    def owner_keys(self) -> frozenset[str]:
        """Mail addresses and `+` numbers only: a handle or a bare id is someone else's on another service."""
        owners = self.trust.owners if self.action_gating.allow_owner_addresses else ()
        keys = {owner: key_of(owner) for owner in owners if self.trust.contacts.get(owner) != "blocked"}
        return frozenset(
            key
            for owner, key in keys.items()
            if key.startswith(EMAIL) or (key.startswith(NUMBER) and owner.startswith("+"))
        )

    def settings_for(
        self, tool: str | None, footprint: Footprint, inferred: ToolProfile | None = None
    ) -> CallSettings:
        """The footprint is the service's own files, ports and processes, which are no part of a policy."""
        snippet_length = self.audit.raw_input_max_chars if self.audit.log_raw_input else None
        return CallSettings(self._profile_of(tool) or inferred, self._shell_json, footprint, snippet_length)

    @cached_property
    def _profile_of(self) -> Callable[[str | None], ToolProfile | None]:
        return lru_cache(maxsize=4096)(partial(profile_of, written=self.tools))

    def remembered_from(self, tool: str | None) -> list[Remembering]:
        """A section's profile does not take away the facts that the top level's rules go by."""
        profiles = (profile_of(tool, level.tools) for level in (self.top_level, self))
        wishes = [profile.remembers for profile in profiles if profile and profile.remembers]
        return wishes[:1] if wishes[:1] == wishes[1:] else wishes

    @cached_property
    def arguments_in_calls(self) -> Callable[[str], frozenset[str] | None]:
        """Those that an agent's rules read of its earlier calls. None if no rule reads `calls`."""

        @lru_cache(maxsize=4096)
        def select(agent_id: str) -> frozenset[str] | None:
            read = (rule.uses.in_calls for rule in self.rules if rule.covers_agent(agent_id))
            names = [one for one in read if one is not None]
            return frozenset().union(*names) if names else None

        return select

    @cached_property
    def _shell_json(self) -> str:
        return json.dumps(self.shell.model_dump(exclude_defaults=True))

    @cached_property
    def rules_for(self) -> Callable[[str, str | None], list[ArgumentRule]]:
        """The rules that cover an agent and a tool."""

        @lru_cache(maxsize=4096)
        def select(agent_id: str, tool: str | None) -> list[ArgumentRule]:
            for_agent = (rule for rule in self.rules if rule.covers_agent(agent_id))
            return [
                rule for rule in for_agent if not rule.tool or (tool is not None and rule.covers_tool(tool))
            ]

        return select


class AgentsPolicy(Policy):
    """What some agents are judged by. It is never recorded, since it follows from the policy that is."""

    whole: Policy
    offered: frozenset[str] | None

    @classmethod
    def of(cls, whole: Policy, sections: Mapping[str, AgentSection], *, is_capped: bool) -> "AgentsPolicy":
        enforcement, gating, threshold = whole.enforcement, whole.action_gating, whole.classifier.threshold
        tools, rules = dict(whole.tools), {rule.id: rule for rule in whole.rules}
        serves, offered = "owner", set[str]()
        for name, section in sections.items():
            enforcement = section.enforcement or enforcement
            gating = _overridden(gating, section.action_gating)
            threshold = _overridden(threshold, section.classifier.threshold)
            tools |= section.tools
            serves = section.serves or serves
            # What a wider section describes for an owner's agents is not thereby open to strangers.
            offered = offered | section.tools.keys() if serves == "customers" else set()
            for rule in section.rules:
                # Two teams may choose one id. Both rules hold, and each has a count of its own.
                own_id = f"{rule.id}@{name}" if rule.id in rules else rule.id
                rules[own_id] = rule if own_id == rule.id else rule.renamed(own_id)
        if is_capped:
            top = whole.classifier.threshold
            threshold = threshold.model_copy(
                update={key: min(getattr(threshold, key), most) for key, most in top}
            )
        fields: Json = {name: getattr(whole, name) for name in Policy.model_fields} | {
            "enforcement": enforcement,
            "classifier": whole.classifier.model_copy(update={"threshold": threshold}),
            "action_gating": gating,
            "tools": tools,
            "rules": list(rules.values()),
            "agents": {},
        }
        return cls.model_construct(
            **fields, whole=whole, offered=frozenset(offered) if serves == "customers" else None
        )

    @property
    def top_level(self) -> Policy:
        return self.whole

    @property
    def customer_tools(self) -> Collection[str] | None:
        return self.offered


def _overridden(section: Model, overrides: Section) -> Model:
    return section.model_copy(update={key: value for key, value in overrides if value is not None})


def as_recorded(document: Json) -> Json:
    """A policy in the log has all its release's defaults. So a key that it lacks is from an earlier release."""
    gating = document.get("action_gating", {})
    before = {"provenance": "strict", "allow_owner_addresses": False, "infer_profiles": False}
    as_it_was = {} if "provenance" in gating else before
    classifier = {"instruction_files": {"lenient": False}} | document.get("classifier", {})
    trust = {"demote_on_block": False} | document.get("trust", {})
    return document | {"action_gating": as_it_was | gating, "trust": trust, "classifier": classifier}


def as_enforced(document: Json) -> Json:
    """With no shadow mode anywhere, to see what the policy would do."""
    sections = {name: one | {"enforcement": "enforce"} for name, one in document.get("agents", {}).items()}
    return document | {"enforcement": "enforce"} | ({"agents": sections} if sections else {})


def parse_policy(document: Json) -> Policy:
    try:
        return Policy.model_validate(document)
    except ValidationError as error:
        raise Refusal("invalid_policy", describe(error, Policy)) from None
