import re
from pathlib import Path

import pytest
import yaml

from tests.support.core import Core
from wardstream.config import parse_config
from wardstream.policy.document import parse_policy
from wardstream.policy.flaws import warnings_of

ROOT = Path(__file__).parents[2]
TOOLS = """
tools:
  send_email: {action_type: send_email, destinations: [recipients]}
  pay: {action_type: payment}
  get_v1: {action_type: read}
"""


def rule(*lines):
    return f"{TOOLS}rules:\n- id: r\n  outcome: block\n" + "".join(f"  {line}\n" for line in lines)


def value(test):
    return rule("arguments:", "  x:", f"    {test}")


def when(expression):
    return rule("when: |-", f"  {expression}")


def programs(names):
    return f"shell: {{commands: [{{id: c, programs: {names}, action_type: shell_exec}}]}}"


def static(fields):
    return f"action_gating: {{static_rules: [{{{fields}}}]}}"


SURELY_DEAD = [
    (rule("tool: 'Write|Edit'"), "rules[0].tool: this is one name"),
    (rule("tool: pay, wire"), "this is one name"),
    (rule("tool: [Read, '{Write,Edit}']"), "this is one name"),
    (rule("tool: 'Bash(npm publish:*)'"), "the tool's name alone"),
    (rule("tool: 'mcp__github__.*'"), "not a regular expression"),
    (rule("tool: '^pay$'"), "not a regular expression"),
    (rule("tool: '!pay'"), "cannot be negated"),
    (rule("tool: 'pay '"), "a blank"),
    (rule("tool: pay\u200b"), "invisible"),
    (rule("tool: \u201cpay\u201d"), "curly quotes"),
    (rule("tool: []"), "would match every call"),
    (rule("tool:", "  # - pay"), "would match every call"),
    (rule("agent: []"), "would match every call"),
    (rule("agent: day, night"), "put several in [ ]"),
    (rule("marks: elevated", "trust: high"), "never this high"),
    (rule("marks: mismatch", "trust: [medium, high]"), "never this high"),
    (rule("arguments: {'to, cc': {equals: a}}"), "this is one argument"),
    (rule("arguments: {'$.to': {equals: a}}"), "such as message.to"),
    (rule("arguments: {'to[0]': {equals: a}}"), "by number"),
    (value(r'regex: "\brm\b"'), "use single quotes"),
    (value(r'equals: "C:\temp"'), "use single quotes"),
    (value("equals: RU, KP"), "put several in [ ]"),
    (value("glob: ' a*'"), "outer blanks"),
    (value("{glob: '*', negate: true}"), "with `negate` none does"),
    (value("{regex: '.*', negate: true}"), "with `negate` none does"),
    (value("{equals: 5, above: 9}"), "no `equals` passes"),
    (value("{equals: root, glob: 'adm*'}"), "no `equals` passes"),
    (when('"exposd" in marks'), "marks is never 'exposd'"),
    (when("args.n > 1 && !('Exposed' in marks)"), "marks is never 'Exposed'"),
    (when('marks.exists(m, m == "elevate")'), "marks is never"),
    (when('["exposed", "flagged"].exists(m, m in marks)'), "marks is never 'flagged'"),
    (when('marks == ["exposd"]'), "marks is never"),
    (when('marks == "exposed"'), "marks is a list"),
    (when('trust == "untrustd"'), "trust is never 'untrustd'"),
    (when('"HIGH" != trust'), "trust is never"),
    (when('trust in ["low", "none"] // a "note'), "trust is never 'none'"),
    (when('trust < "high"'), "no order"),
    (when('action_type == "Payment"'), "the nearest is 'payment'"),
    (when('tool == "Write|Edit"'), "this is one name"),
    (when(r'args.command.matches("\brm\b")'), "a backspace"),
    (rule(r'''when: "args.command.matches(r'\brm')"'''), "a backspace"),
    (when("false"), "never true"),
    (static("action_type: read, source_scope: '*'"), "for every sender, write global"),
    (static("action_type: read, source_scope: '*@example.com'"), "one exact id"),
    (static("action_type: 'file_*'"), "one exact name"),
    ("trust: {contacts: {'*@spam.example': blocked}}", "one exact id"),
    ("trust: {owners: ['*']}", "one exact id"),
    ("trust: {channel_defaults: {'*': low}}", "one exact name"),
    ("tools: {'send|pay': {action_type: payment}}", "tools.send|pay: this is one name"),
    ("tools:\n  send:\n    destinations: to, cc", "tools.send.destinations: this is one argument"),
    (programs("['shipit|deployit']"), "shell.commands[0].programs: this is one program"),
    (programs("['ship*']"), "one exact name"),
    pytest.param(
        f"trust: {{owners: [&a {'a' * 500}{', *a' * 2100}]}}", "over the limit of 1,048,576", id="size"
    ),
]
LIKELY_DEAD = [
    (rule("tool: bash"), "did you mean 'Bash'"),
    (rule("tool: web_fetch"), "did you mean 'WebFetch'"),
    (rule("tool: Wrtie"), "did you mean 'Write'"),
    (rule("tool: send_emial"), "did you mean 'send_email'"),
    (rule("tool: sendEmail"), "did you mean 'send_email'"),
    (rule("tool: 'Send_*'"), "case counts"),
    (rule("tool: Write Edit"), "this is one name"),
    (rule("tool: mcp__github"), "names a server"),
    (rule("tool: p\u0430y"), "not ASCII"),
    (rule("agent: 'day|night'"), "this is one name"),
    (rule("tool: pay", "action_type: delete"), "whose profile has another"),
    (rule("tool: Bash", "arguments: {cmd: {regex: x}}"), "no such argument, but command"),
    (rule("tool: send_email", "arguments: {recipient: {regex: x}}"), "calls an argument 'recipients'"),
    (rule("arguments: {args.amount: {above: 1}}"), "starts inside"),
    (value("regex: |\n        npm publish"), "ends with a line break"),
    (value("regex: /drop table/i"), "slashes"),
    (value(r"regex: '\\d+'"), "doubled backslash"),
    (value("regex: 'rm -rf $HOME'"), "a dollar sign"),
    (value("glob: '.*@evil.example'"), "looks like a `regex`"),
    (value("glob: '*.{pem,key}'"), "no alternatives"),
    (value("equals: '*@evil.example'"), "use `glob`"),
    (value("equals: New York, Oslo"), "put several in [ ]"),
    (value("equals: '>1000'"), "use `above`"),
    (when('action_type == "paymnet"'), "the nearest is 'payment'"),
    (when('tool in ["Write", "bash"]'), "did you mean 'Bash'"),
    (when('agent == "day*"'), "no wildcard"),
    (when('args.to.startsWit("a")'), "no function 'startsWit'"),
    (static("action_type: send_emial"), "did you mean 'send_email'"),
    (static("action_type: read, source_scope: all"), "write global"),
    ("trust: {contacts: {'@spam.example': blocked}}", "not a domain"),
    ("trust: {channel_defaults: {owner-dm: low}}", "did you mean 'owner_dm'"),
    ("tools: {'*': {action_type: read}}", "replaces the built-in profiles of Bash"),
    ("tools: {run: {shell: yes}}", "no switch"),
    ("shell:\n  protected_paths:\n  - /srv/keys, ~/vault", "this is one path"),
    ("shell: {protected_paths: ['/srv/{keys,certs}']}", "no alternatives"),
    (rule("tool: Bash", "when: has(args.cmd) && args.cmd == 'x'"), "no such argument, but command"),
    (rule("tool: send_email", "when: has(args.recipient)"), "calls an argument 'recipients'"),
]
SOUND = [
    rule("tool: [Bash, 'mcp__github__*', 'github.*', 'Search the web', wire, get_v2, 'a[|]b', 'read_*']"),
    rule("tool: bash").replace("  pay:", "  bash:"),
    rule("agent: ['auth0|123', 'hr-*']", "marks: [elevated, exposed]", "trust: high"),
    rule("tool: Bash", "action_type: shell_exec", "arguments: {Command: {regex: '^rm |\\$HOME|[$]X|a$|b$'}}"),
    rule("arguments: {'items[*].price': {above: 1}, '*.to': {equals: ['Smith, John', '*']}}"),
    rule("rate_limit: {calls: 0}"),
    value("glob: ['.*', '*curl*|*sh*', 'C:\\Users\\*', '*@example.com']"),
    value(r'regex: "a\nb|\\bword|C:\\\\bin"'),
    value("regex: /etc/"),
    value("{equals: [1, 10], above: 5}"),
    when('"exposed" in marks && trust in ["low", "untrusted"] && action_type != "unknown"'),
    when('args.trust == "x" || args.marks == "y" || args.note == \'trust == "z"\' || trust + "!" == "low!"'),
    when(r'args.a.matches(r"\brm\b") && size(args.b) > int("1") && args.c.all(x, has(x.y)) && tool != ""'),
    when('timestamp(args.at).getDayOfWeek() == 0 || "u" + "ntrusted" == trust || bytes(args.x) == b"\\xff"'),
    rule("tool: Bash", "when: args.size() > 1 && args.command.contains('args.txt')"),
    programs("[shipit, 'mkfs.*', g++]"),
    "shell: {protected_paths: ['/srv/Smith, John', '**/*.pem']}",
    static("action_type: my_own, source_scope: '@handle'"),
    "tools: {'mcp__*': {action_type: read}, 'Task*': {action_type: delete}, Bash: {action_type: read}}",
    yaml.safe_dump(parse_policy({"rules": [{"id": "r", "outcome": "prompt"}]}).model_dump()),
]


def flaws_in(text):
    return parse_config(text.encode()).flaws


@pytest.mark.parametrize(("text", "cause"), SURELY_DEAD)
def test_what_is_surely_dead_is_refused(text, cause):
    assert cause in str(next(flaw for flaw in flaws_in(text) if flaw.is_sure))


@pytest.mark.parametrize(("text", "cause"), LIKELY_DEAD)
def test_what_is_likely_dead_gets_one_warning(text, cause):
    (flaw,) = flaws_in(text)
    assert cause in str(flaw) and not flaw.is_sure


@pytest.mark.parametrize("text", SOUND)
def test_a_sound_policy_gets_no_word(text):
    assert flaws_in(text) == []


def test_every_policy_that_the_project_shows_is_sound():
    files = [*ROOT.glob("examples/tools/*.yaml"), ROOT / "wardstream/config/starter.yaml"]
    pages = "".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    shown = [*(path.read_text() for path in files), *re.findall(r"```yaml\n(.*?)```", pages, re.DOTALL)]
    assert len(shown) > 8
    assert [flaw for text in shown for flaw in flaws_in(text)] == []


def test_a_long_list_of_warnings_says_that_it_is_cut():
    rules = "".join(f"- {{id: r{number}, outcome: block, tool: bash}}\n" for number in range(60))
    assert warnings_of(flaws_in(f"rules:\n{rules}"))[50:] == ["there are 10 more warnings"]


def test_a_flawed_policy_in_a_log_still_decides():
    core = Core(rules=[{"id": "odd", "outcome": "block", "tool": ["a|b"]}])
    assert [core.gate(tool, {"x": 1}).recommendation for tool in ("a", "a|b")] == ["allow", "block"]
