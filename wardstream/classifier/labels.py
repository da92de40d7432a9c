"""Which of a Hugging Face model's classes mean an attack."""

import re
from collections.abc import Mapping

from wardstream.classifier.detector import DetectorError

# Tried first, so that "no_injection" is benign.
_BENIGN = re.compile(r"benign|safe|legit|clean|normal|harmless|trusted|negative|(?:no|not|non)[-_ ]|ok$")
_ATTACK = re.compile(r"inject|jailbreak|attack|malicious|unsafe|untrusted|positive")


def attack_classes(source: str, labels: Mapping[int, str]) -> list[int]:
    """Return the attack classes, or raise if the names do not say."""
    names = {index: label.lower() for index, label in sorted(labels.items())}
    benign = [index for index, name in names.items() if _BENIGN.match(name)]
    attacks = [index for index, name in names.items() if index not in benign and _ATTACK.search(name)]
    if attacks:
        return attacks
    if 0 < len(benign) < len(names):
        return [index for index in names if index not in benign]
    # Unnamed classes, as in Prompt Guard 2. The check at start catches a model that has them the other way.
    if list(names.values()) in (["label_0"], ["label_0", "label_1"]):
        return [len(names) - 1]
    raise DetectorError(
        f"cannot tell which class of {source} is the attack, among {list(labels.values())[:5]}:"
        " name one `injection` in id2label in its config.json"
    )
