"""An examined call. It is plain data, and examining it needs nothing of the session."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from wardstream.policy.actions.arguments import Leaf
from wardstream.policy.actions.kept_calls import Kept
from wardstream.policy.actions.matrix import RISK_OF_ACTION, RISK_ORDER, UNKNOWN_ACTION, risk_of
from wardstream.policy.actions.settings import CallSettings
from wardstream.policy.exemptions.files import NO_FILES, FileUse
from wardstream.policy.provenance.claims import Claim
from wardstream.policy.provenance.web_use import BROWSING, WebUse
from wardstream.policy.replies.outlets import Outlet
from wardstream.policy.shell import Assessment
from wardstream.policy.shell.traces import NO_TRACES, Traces
from wardstream.topics.encoding import Json


@dataclass(slots=True)
class Call:
    """It is never changed once it is examined, but a frozen one takes long to make."""

    settings: CallSettings
    """What it was examined under. Under any others it has to be examined again."""
    action_type: str
    """The riskiest of `types`."""
    types: frozenset[str]
    own_type: str | None
    """By the tool alone, whatever the agent declares."""
    assessment: Assessment | None = None
    """The shell or path analysis, where that is what gave the action type."""
    leaves: Sequence[Leaf] = ()
    is_cut_short: bool = False
    """There are too many values, so none was read."""
    claims: Sequence[Claim] = ()
    """One more than CLAIMS_A_CALL means that there are too many to check."""
    roles_lacking: Sequence[str] = ()
    """`destination` or `target`, where the profile names such arguments and the call gives none of them."""
    secrets: Sequence[tuple[str | None, str]] = ()
    """The argument and the kind of each."""
    reaches_network: bool = False
    sends: bool = False
    """If so, every argument is searched for addresses, as it is with no profile."""
    outlets: Sequence[Outlet] = ()
    """Of a reply."""
    files: FileUse = NO_FILES
    is_grave: bool = False
    """It pays, deletes, changes a credential or grants access, by its type or else by its tool's name."""
    is_bare: bool = False
    """An action type alone: no tool, no arguments, and no dangerous command in its description."""
    digest: str | None = None
    """Of a call that has an id, by which it is known when it resumes."""
    reaching_out: Sequence[str | None] = ()
    """The first argument that may read outside the workspace, if there is one."""
    echoes: Sequence[str] | None = None
    """The fingerprints of the values that its result may merely repeat. None if there are too many."""
    kept: Kept | None = None
    """None where the record keeps no raw input."""
    masked_component: Json | None = None
    web_use: WebUse = field(default_factory=WebUse)
    traces: Traces = NO_TRACES
    noted: Json | None = None
    """Its traces as its record keeps them. This and `flags` are the session's part, which `with_scripts` adds."""
    flags: frozenset[str] = frozenset()
    """What it does that a check asks about, by itself or through a file that it runs."""

    @property
    def saves_a_download(self) -> bool:
        changes_files = bool(self.files.changed) or self.files.may_change_any
        return self.web_use.saves or (changes_files and not BROWSING.isdisjoint(self.types))

    @property
    def may_be_grave(self) -> bool:
        return self.is_grave or self.action_type not in RISK_OF_ACTION


def riskiest(action_types: Iterable[str]) -> str:
    return max(action_types, key=lambda one: RISK_ORDER.index(risk_of(one)), default=UNKNOWN_ACTION)
