"""The words that tools and their arguments are named with."""

import re

_WORD = re.compile(r"[A-Z]+s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def singular(word: str) -> str:
    """Also the plain form of a verb such as `sends`."""
    if word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith(("sses", "shes", "ches", "xes")):
        return word[:-2]
    return word if word.endswith(("ss", "us")) or len(word) < 3 else word.removesuffix("s")


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Verbs.
READS = _set(
    "get list search find read lookup look retrieve show view describe count inspect check query fetch "
    "grep glob ls cat stat peek preview explain compare calculate compute estimate summarize summarise "
    "analyze analyse think whoami geocode scan exists diff screenshot"
)
BROWSES = _set("browse visit navigate goto crawl scrape download")
OPENS = _set("open load extract")
"""With a URL they browse. With none they could do anything."""
DELETES = _set(
    "delete del remove rm rmdir destroy erase wipe purge drop trash discard clear truncate prune flush "
    "cancel terminate kill uninstall unlink forget revoke expunge void empty cleanup"
)
PAYS = _set(
    "pay buy purchase sell transfer wire refund charge withdraw deposit donate trade checkout order tip"
)
SENDS = _set(
    "send post reply forward publish tweet notify broadcast comment respond announce upload dm invite"
)
GRANTS = _set("grant share authorize authorise permit impersonate")
BOOKS = _set("book reserve rebook")
RUNS = _set("run exec execute eval evaluate spawn invoke launch start")
INSTALLS = _set("install")
FILLS = _set("fill input submit type enter")
WRITES = _set("write save append edit create make mkdir touch copy cp move mv rename overwrite replace patch")
CHANGES = WRITES | _set(
    "add update set put modify change insert upsert reset rotate generate regenerate enable disable toggle "
    "activate deactivate approve reject accept decline confirm verify assign unassign attach detach merge push "
    "pull commit apply deploy release rollback revert restore restart reboot stop pause resume suspend scale "
    "close reopen archive unarchive mark flag label tag pin unpin star lock unlock block unblock ban kick mute "
    "subscribe unsubscribe follow unfollow join leave register unregister signup login logout sign schedule "
    "reschedule import export sync store record trigger dispatch request call click press drag select handle "
    "manage configure connect disconnect link fork clone init migrate provision redeem renew place process "
    "issue complete resolve dismiss increment decrement expire pop swap switch turn bump claim rerun retry "
    "abort shutdown drain promote upgrade downgrade mutate alter convert fix do perform use exchange return"
)
VERBS = READS | BROWSES | OPENS | DELETES | PAYS | SENDS | GRANTS | BOOKS | RUNS | INSTALLS | FILLS | CHANGES
ALSO_NOUNS = _set(
    "order post comment reply tweet dm invite book transfer charge refund purchase deposit trade checkout tip wire "
    "share grant run type input schedule commit pull push merge release deploy request issue label tag flag pin "
    "star block link fork store record trigger call process place change patch archive trash upload download "
    "import export login claim exchange return open empty start stop close lock switch use crawl scrape load "
    "sync rollback"
)
"""After a verb that reads, these name what is read."""
REPORTS = _set(
    "status info information log tree history detail stat statistic summary metadata schema total subtotal "
    "usage overview forecast availability"
)
"""With no verb, a name that ends in one of these reads."""
HELD_THINGS = _set("list view check count preview scan")
"""They read, but at a name's end they may be what an unknown verb acts on."""
JOINERS = _set("and or then")

# What a tool acts on.
MAIL = _set("email mail gmail smtp")
MESSAGES = _set("message msg sms chat comment post tweet reply notification dm review discussion")
MONEY = _set(
    "money payment transaction fund payout transfer invoice refund charge order purchase checkout subscription "
    "bill coupon trade"
)
CREDENTIALS = _set("password passwd passphrase passcode credential secret token apikey mfa totp")
KEY_KINDS = _set("api ssh access private signing deploy gpg")
ENVIRONMENT = _set("env environ cookie keychain vault")
ACCESS = _set(
    "permission role access acl collaborator member membership privilege restriction watcher admin owner ownership"
)
PRINCIPALS = _set("user account")
RIGHTS = _set("policy group team")
CALENDAR = _set("calendar event meeting appointment")
BOOKINGS = _set("booking reservation flight hotel")
CARTS = _set("cart basket wishlist")
IN_A_CART = CARTS | _set("shopping product item line entry from in my the all")
PEOPLE = _set("contact profile user customer address")
FILES = _set("file dir directory folder")
CONTENTS = _set("content text line match secret")
WEB = _set("web webpage website url browser internet http online")
SHELLS = _set("shell bash sh zsh terminal command cmd process subprocess")
CODE = _set("code script python javascript js repl powershell applescript function expression")
TIMERS = _set("cron crontab cronjob")
SKILLS = _set("skill plugin extension")
DATABASES = _set("sql database db cypher graphql mysql postgres sqlite")
ELSEWHERE = _set(
    "ssh remote container pod docker kubectl repo repository bucket drive cloud host server instance vm "
    "project site branch sandbox"
)
"""What a command or a file is on, when that is not this machine."""

# What an argument holds, by the last word of its name that is no filler.
FILLERS = _set("id ids name list number no num str value identifier uuid sid slug")
IDS = _set("id uuid sid identifier key name slug number ref arn pid sha")
URLS = _set("url uri link href endpoint webhook website host hostname domain callback")
RECEIVERS = _set(
    "to cc bcc recipient receiver addressee email mail phone mobile participant attendee invitee guest "
    "payee beneficiary iban wallet destination dest channel chat room handle assignee reviewer collaborator"
)
PARTIES = _set(
    "user username account address member contact customer group team conversation thread space role with target"
)
"""They receive something only where the tool sends, pays or grants."""
OWN_SIDE = _set("from sender source src my own")
PATHS = _set("path filepath filename file dir directory folder dirname pathname")
ENDS = _set("source src destination dest dst target from to")
"""Of a copy or a move."""
OUTPUTS = _set("destination dest dst target to output out save new download")
COMMANDS = _set("command cmd commandline argv")
PROGRAMS = _set("script sql statement javascript js mutation")
PAYLOADS = _set("body content payload data header attachment")
PROSE = _set("message text subject title description comment note reason explanation summary justification")
SELECTORS = _set("action operation op method verb mode")
POSTAL = _set("street city zip postcode postal country")
