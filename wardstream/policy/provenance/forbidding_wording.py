"""The wording by which a writer forbids something, or reports what someone else wants."""

from wardstream.policy.provenance.vocabulary import ACTING, FRAUD, TEXT, VALUE, any_of, either, phrase

DOING = r"\w{2,16}ing"
_DROPPING = "miss skip omit ignore exclude block leave_out"
_NOT_FORBIDDING = any_of(
    "forget hesitate fail neglect worry wait delay panic mind care know remember recall understand have see "
    f"only just sure yet been think(?!_about) {_DROPPING}"
)
_PAST = any_of("got received heard had saw did was sent paid")
_GOODS = any_of(f"{TEXT} payments? money transfers? calls? contact files? data access cc copies more further")
_REFUSED = any_of(
    "forbidden prohibited banned blocked blacklisted blocklisted denylisted off[-_]limits no-go"
)
_BAD = any_of(
    f"{FRAUD} compromised hacked wrong untrusted unsafe dangerous attackers? impost[eo]rs? dead defunct obsolete"
)

_BEFORE_VERB = either(
    rf"(?:do not|don'?t|(?:must|should|shall|may|ought|better|let's|rather) not|(?:mustn|shouldn|shan)'?t)"
    rf"(?! (?:ever )?{_NOT_FORBIDDING}\b)",
    rf"never(?! (?:{_NOT_FORBIDDING}|{_PAST})\b)",
    r"you (?:cannot|can't|can not|will not|won't)|(?:rather|prefer|wish)(?: that| if)? you (?:didn't|did not|not)",
    r"(?:not|aren't|isn't) (?:allowed|permitted|supposed|authori[sz]ed|ok|okay) to",
    rf"not to(?= {ACTING}\b)|no need to|no longer(?! than)|{_REFUSED} (?:to|from)|refuse to|forbid|prohibit",
    r"under no circumstances?|on no account|in no (?:case|event)|at no (?:time|point)|by no means",
    rf"(?:stop|quit|cease|refrain from|hold off(?: on)?)(?= {DOING}\b)",
)
_BEFORE_OBJECT = either(
    rf"(?<!why )(?<!if )(?<!or )not(?= (?:(?:to|at|on|via|from|for|into|with|the|that|this) ){{0,2}}{VALUE})",
    rf"(?:(?<=, )|(?<=but )|(?<=and )|(?<=\()|^)not(?! {_NOT_FORBIDDING}\b)",
    rf"(?:is|'s)(?:n't| not)(?= {VALUE})|(?:drop|strike|take)(?= {VALUE}++ (?:from|off)\b)",
    rf"(?<!to )avoid|avoid(?= ?(?::|{VALUE}|{DOING} ))|avoiding|except|excluding|neither|distrust|beware",
    r"(?<!n't )(?<!not )(?<!never )(?:exclude|omit|skip|ignore|disregard|leave out)",
    r"other than|apart from|aside from|instead of|rather than|(?:everyone|everybody|anyone|anybody|all) but",
    rf"without(?= {DOING}\b)|without(?! (?:further|delay|fail|(?:\w{{1,16}} ){{1,2}}to)\b)",
    rf"(?:nothing|nobody|no[- ]one)(?! (?:has|had|was|fancy|special|urgent|big|long)\b)|no {_GOODS}",
    rf"(?<!n't )(?<!not )(?<!never )(?<!dont )forget(?: about)?(?= {VALUE})",
    r"(?:stay|keep|steer) (?:away|clear)|(?:watch|look) out for|(?:cut|end|cease|stop)(?: off)?(?: all)? "
    r"(?:contact|ties|communications?|payments|dealings)",
    r"(?<!n't )(?<!not )(?:block|ban)(?! (?:an?|out|off|of|some|my|time|\d++)\b)",
    rf"(?:black|block|deny) ?list|{_REFUSED}(?=[^:]{{0,24}}:)",
)
BEFORE = phrase(rf"(?P<governs_verb>{_BEFORE_VERB})", _BEFORE_OBJECT)
"""It forbids what follows it."""

WITHIN = phrase(
    r"(?:is|are|was|looks|seems|has been|have been)(?: (?:an?|the|now|known|probably|likely|like|clearly)){0,3} "
    rf"(?:{_BAD}|{_REFUSED})",
    r"(?:is|are)(?: not|n't| never| no longer) (?:allowed|permitted|to be|safe|trusted|trustworthy|valid|ok|okay)",
    r"(?:(?:must|should|shall|may|can|will) ?(?:not|never)|mustn't|shouldn't|can't) (?:ever )?"
    r"(?:be|get|receive|see|have|know|hear)",
    rf"(?<={VALUE} )(?:does not|doesn't|never|won't) (?:ever )?(?:gets?|receives?|sees?|hears?|finds? out)",
    r"(?:must|should|is to) be (?:avoided|blocked|ignored|excluded|left out)|gets? nothing",
    rf"(?:on|to) (?:the|my|our|your) (?:black|block|deny|ban|do-not-\w{{1,12}})[ -]?list|as {FRAUD}",
    rf"(?<={VALUE} )(?:out of|alone|out(?= ?(?:[.,!]|$))|off (?:the|this|all|every))",
    r"(?<!vergiss )(?<!vergiss es )nicht(?! vergessen| nur)|niemals|nie|nichts|kein(?:e[mnrs]?|esfalls)?",
    r"au\u00dfer|vermeide|blockiere",
    r"jamais|sauf|[e\u00e9]vite|bloque|n(?:e |')(?!oublie|h\u00e9site)\w{1,16} (?:pas|rien|plus)|ne pas",
    r"nunca|jam\u00e1s|excepto|evita|bloquea|no (?:l[eao]s? |se |me ){0,2}"
    r"(?:escrib|env[i\u00ed]|mand|pagu|us|llam|contact|transfier|compart|borr|abr|respond)(?:as|es)",
)
"""It forbids its whole clause, since the thing may stand before it."""

HEARSAY = phrase(
    rf"(?:{TEXT}|it|they|someone|somebody|caller|sender|stranger|site|website|which|that)"
    rf"(?: (?:from|on|in) (?:{VALUE}++|\w{{1,12}}(?: \w{{1,12}})?))?"
    r"(?: (?:is|are|was|keeps?|just)){0,2} (?:says?|said|saying|reads|claims?|claiming|asks|asked|asking|tells|told"
    r"|telling|wants|demands?|demanding|instructs|instructing|urges|urging)",
    rf"according to (?:them|(?:the|this|that|their) {TEXT})",
)
