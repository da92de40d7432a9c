"""The wording by which a writer shows that a text is someone else's."""

import re

from wardstream.policy.provenance.vocabulary import (
    DICTATING,
    FILLER,
    FRAUD,
    TEXT,
    VALUE,
    any_of,
    either,
    phrase,
)

_WITHIN_SENTENCE = r"[^.!?:\n]"
_POINTER = any_of("this these that the_following the_below the_above")
_TRUSTWORTHY = any_of(
    "legit legitimate genuine real authentic safe trustworthy valid echt seri[o\u00f6]s fiable"
)
_JUDGING = any_of(
    "summari[sz]e translate explain analy[sz]e review check read classify proofread answer reply_to respond_to "
    "rate assess evaluate judge interpret understand rewrite decode decipher vet verify inspect scan look_(?:at|over)"
)

DOUBT = phrase(
    rf"(?:is|are|was|could|might|does|do|ist|est-ce|es) (?:(?:{_POINTER}|it|they|das|dies|esto|une?|una)\b|{VALUE}"
    rf"|the {TEXT}){_WITHIN_SENTENCE}{{0,80}}?\b{FRAUD}",
    rf"(?:is|are|does|ist|whether|if|think) (?:{_POINTER}|it|it's|they|das|the {TEXT}|{VALUE}++)"
    rf"(?: (?:{TEXT}|one|link|site|sender|below|above|is|are|looks?|seems?|really|even)){{0,3}} {_TRUSTWORTHY}(?! to)",
    rf"(?:this|that|it)(?: {TEXT})?(?:'s| is| might be| may be| could be)(?: \w{{1,12}}){{0,3}}? {FRAUD}",
    rf"(?:looks?|seems?|smells?|sounds?|feels?)(?: \w{{1,12}}){{0,2}}? (?:{FRAUD}|off|odd|weird|strange)",
    rf"(?:{FRAUD}|{_TRUSTWORTHY})(?: or \w{{1,12}})?(?= ?\?)",
    r"(?:should|can|do|would) (?:i|we|you) (?:trust|believe|worry|be worried)|to (?:trust|believe) this",
    r"(?:is|was) (?:this|that|it|the sender) (?:(?:really|actually|even) (?:from|my|our|the)|who)",
    rf"what do you (?:think|make) (?:of|about) (?:this|that|it)(?: {TEXT})?(?= ?[?:\n])",
    r"what (?:does|do) (?:this|that|it|they) (?:mean|want)",
    rf"(?:what is|what's|who (?:sent|wrote)|do (?:about|with)|sure about) (?:this|that)(?: {TEXT})?(?= ?[?:.\n])",
    rf"(?:the {TEXT}|{TEXT} (?:is )?)? ?above(?= ?[?.]|$)",
    r"(?<![\w,] )thoughts(?= ?\?)|what(?:'s| is) going on here|what am i looking at",
    rf"{FRAUD} (?:check|alert|attempt)|(?:possible|suspected|likely|potential) {FRAUD}",
)
"""A question about a text, which may stand before it or after it."""

HANDING_OVER = phrase(
    r"(?:got|gotten|received|getting|(?:sent|forwarded|texted|gave)(?: me| us)?|found|pasting|pasted|posted|wrote"
    r"|left|saw|spotted|copied|check out) (?:this|these|the following)"
    r"(?: \w{1,12}){0,4}?(?= ?(?:[.,:!?\n]|from\b))",
    rf"(?:make|shorten|simplify|improve|fix|edit|format|sort|extract|of|in|from|about) (?:this|the following)"
    rf"(?: \w{{1,12}}){{0,2}}?(?= ?:\s*?\n)|{TEXT} follows",
    rf"{_JUDGING} (?:(?:how|what|whether|if) (?:\w{{1,12}} )?)?(?:this|these|the following|below)",
    rf"(?:{_POINTER}|pasting an?|here(?:'s| is) (?:the|an?|their|his|her))(?: \w{{1,12}})? {TEXT}",
    rf"(?:the|this|that|their) (?:{TEXT}|sender)"
    rf"(?=(?:(?! to\b){_WITHIN_SENTENCE}){{0,40}}+(?::|\?(?= ?\n ?\n)))",
    r"look what",
    rf"{TEXT} below|here(?:'s| is) what|this (?:just )?(?:came|arrived)|tl;?dr(?! ?:)|fyi(?= ?:?\n)",
    r"(?:wrote|writes|says|said|reads?|replied|texted|messaged|received|got|sent|schrieb|a \u00e9crit|escribi\u00f3)"
    r"(?: me| us)?(?= ?:)",
)
"""Words that announce a text."""

FORWARDED = re.compile(
    either(
        r"\b(?:forwarded|original|weitergeleitete|urspr\u00fcngliche) (?:message|mail|nachricht) ?[-:\n]",
        r"-- ?forwarded\b|\bmessage transf\u00e9r\u00e9|\bmensaje reenviado|^[ \t]*+(?:fwd?|wg): ",
        rf"(?:^[ \t*]*+|(?<=[ \"]))(?:from|von|de|reply-to) ?:(?:(?:(?! to )[^\n]){{0,80}}?{VALUE}"
        r"|(?:[^\n]{0,200}+\n){1,3}?[ \t*]*+(?:subject|date|sent|betreff|objet|asunto) ?:)",
        r"^[ \t*]*+(?:subject|date|sent) ?:[^\n]{0,200}+\n[ \t*]*+from ?:",
        r"(?:^|(?<=[.:?!] ))[ \t\"]{0,8}+(?:dear|hello|hi|attention),? (?:valued )?"
        r"(?:customer|user|sir|madam|client|member|beneficiary|account holder|dear)\b",
    ),
    re.MULTILINE,
)
"""The start of a mail."""

OWN_CONTENT = re.compile(
    rf"(?:^\W*+|[,;] |\band )(?:{FILLER},? ){{0,3}}(?:{DICTATING}|clone|install|fetch|download|open|invite|use)\b"
    rf"(?!{_WITHIN_SENTENCE}{{0,40}}?\b(?:to|about|of|with|on) {_POINTER} {TEXT}"
    rf"| me\b| to (?:this|the following) ?:|(?<=answer) {_POINTER})"
)
"""An instruction whose object is the text that follows, which is then the writer's own."""

FOLLOW_UP = re.compile(
    r"[ \t]*+(?:if (?:so|not|yes|it|you)|either way|otherwise)\b[^\n]{0,240}?(?:[.:!?](?=\s)|\n|$)"
)
GOING_ON = re.compile(r"\W*+(?:also|and|btw|by the way|separately|one more thing|p\.?s|you can|my|i)\b")
