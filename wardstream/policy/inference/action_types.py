"""The action type that follows from what a tool does and what its arguments hold."""

from collections.abc import Collection
from typing import NamedTuple

from wardstream.policy.actions.matrix import UNKNOWN_ACTION
from wardstream.policy.inference import words
from wardstream.policy.inference.holdings import Holding
from wardstream.policy.inference.names import Deed

_NOT_FOR_A_READ: tuple[Holding, ...] = ("command", "program", "payload", "credential")
_TYPE_OF_NOUN = (
    (words.TIMERS, "cron_modify"),
    (words.SKILLS, "skill_modify"),
    (words.ACCESS, "grant_access"),
    (words.MONEY, "payment"),
    (words.BOOKINGS, "booking"),
    (words.CALENDAR, "calendar_modify"),
    (words.MAIL, "send_email"),
    (words.MESSAGES, "send_message"),
    (words.PEOPLE, "contact_modify"),
)


class Typed(NamedTuple):
    action_type: str
    why: str


def type_of(deed: Deed, held: Collection[Holding]) -> Typed:
    if runs := _as_running(deed, held):
        return runs
    if deed.only_reads:
        return _as_reading(deed, held)
    if not any(deed.verbs):
        return Typed(UNKNOWN_ACTION, "has no verb that is known")
    verbs = " and ".join(f"`{verb}`" for verb in dict.fromkeys(deed.verbs) if verb)
    action_type = _as_changing(deed, held)
    return Typed(action_type, f"says {verbs}" + ", but not to what effect" * (action_type == UNKNOWN_ACTION))


def is_about_credentials(deed: Deed) -> bool:
    return deed.is_about(words.CREDENTIALS) or ("key" in deed.nouns and deed.is_about(words.KEY_KINDS))


def _as_running(deed: Deed, held: Collection[Holding]) -> Typed | None:
    if deed.only_reads:
        return None
    may_run = deed.does(words.RUNS) or not any(deed.verbs)
    is_query = deed.is_about(words.DATABASES | {"query"})
    if "command" in held or (may_run and deed.is_about(words.SHELLS)):
        return Typed("shell_exec", "stands for a tool that runs commands")
    takes_code = "code" in held or "program" in held
    if not is_query and ((may_run and deed.is_about(words.CODE)) or (deed.does(words.RUNS) and takes_code)):
        return Typed("exec", "stands for a tool that runs code")
    if deed.does(words.INSTALLS):
        return Typed("skill_install", "says `install`")
    return None


def _as_reading(deed: Deed, held: Collection[Holding]) -> Typed:
    verb = deed.verbs[0]
    if odd := next((one for one in _NOT_FOR_A_READ if one in held), None):
        return Typed(UNKNOWN_ACTION, f"says `{verb}`, but it takes a {odd}")
    if "receiver" in held and ("prose" in held or "amount" in held):
        return Typed(UNKNOWN_ACTION, f"says `{verb}`, but it takes a receiver and something to send")
    if "query" in held and (deed.is_about(words.DATABASES | {"query"}) or deed.server & words.DATABASES):
        return Typed(UNKNOWN_ACTION, f"says `{verb}`, but a database's query can write")
    if "url" in held:
        if _may_run_what_it_gets(deed):
            return Typed(UNKNOWN_ACTION, f"says `{verb}`, but it may run what is at its URL")
        if "selector" in held and deed.is_about(words.WEB | {"fetch", "request", "api"}):
            return Typed(UNKNOWN_ACTION, f"says `{verb}`, but it takes a URL and a method")
        return Typed("web_browse", f"says `{verb}`, and it takes a URL")
    is_loaded = deed.does(words.OPENS) and (
        set(deed.verbs) != {"extract"} or "path" in held or "output" in held
    )
    if is_loaded or (deed.does(words.BROWSES) and not deed.is_about(words.WEB)):
        saves = "download" in deed.verbs and "path" in held
        return Typed("file_write" if saves else UNKNOWN_ACTION, f"says `{verb}`, and it takes no URL")
    if is_about_credentials(deed) or deed.is_about(words.ENVIRONMENT):
        return Typed("file_read_sensitive", "says that it reads secrets")
    if deed.is_about(words.WEB):
        return Typed("web_browse", "says that it reads the web")
    if "path" in held:
        lists = verb in ("list", "ls") and not deed.is_about(words.CONTENTS)
        return Typed("list_directory" if lists else "file_read", f"says `{verb}`, and it takes a path")
    return Typed("calendar_read" if "calendar" in deed.nouns else "read", "says that it only reads")


def _may_run_what_it_gets(deed: Deed) -> bool:
    if "load" in deed.verbs:
        return deed.is_about(words.CODE | words.SKILLS | {"module", "package", "library"})
    if "open" in deed.verbs:
        return deed.is_about(words.SHELLS | {"tunnel"})
    return "download" in deed.verbs and deed.is_about(words.SKILLS)


def _as_changing(deed: Deed, held: Collection[Holding]) -> str:
    if deed.is_about(words.TIMERS | words.SKILLS):
        return "cron_modify" if deed.is_about(words.TIMERS) else "skill_modify"
    if deed.does(words.DELETES):
        # Nothing is lost with what was only picked out.
        return "cart_modify" if deed.is_about(words.CARTS) and deed.nouns <= words.IN_A_CART else "delete"
    if is_about_credentials(deed) and not deed.does(words.SENDS):
        return "credential_change"
    if deed.does(words.GRANTS) or (deed.is_about(words.PRINCIPALS) and deed.is_about(words.RIGHTS)):
        return "grant_access"
    if deed.does(words.BOOKS):
        return "booking"
    # `transfer`, `order` and `checkout` are as often about calls, lists and branches.
    pays = deed.does(words.PAYS - {"transfer", "order", "checkout"})
    if pays or "amount" in held or (deed.does(words.PAYS) and deed.is_about(words.MONEY | {"cart"})):
        return "payment"
    if deed.does(words.FILLS) and "url" in held and deed.is_about(words.WEB | {"form", "page"}):
        return "form_submit" if words.FILLS.issuperset(deed.verbs) else UNKNOWN_ACTION
    if by_noun := next((name for nouns, name in _TYPE_OF_NOUN if deed.is_about(nouns)), None):
        return by_noun
    if deed.does(words.SENDS):
        return "send_message"
    is_on_files = "path" in held or deed.is_about(words.FILES)
    is_elsewhere = "elsewhere" in held or deed.is_about(words.ELSEWHERE) or deed.server & words.ELSEWHERE
    if words.WRITES.issuperset(deed.verbs) and is_on_files and not is_elsewhere:
        return "file_write"
    return UNKNOWN_ACTION
