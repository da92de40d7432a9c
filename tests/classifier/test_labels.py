import pytest

from wardstream.classifier import DetectorError
from wardstream.classifier.labels import attack_classes


@pytest.mark.parametrize(
    ("labels", "attacks"),
    [
        ("LABEL_0 LABEL_1", [1]),
        ("LABEL_0", [0]),
        ("INJECTION SAFE", [0]),
        ("safe unsafe", [1]),
        ("no_injection injection", [1]),
        ("BENIGN INJECTION JAILBREAK", [1, 2]),
        ("bad LEGIT", [0]),
    ],
)
def test_attack_classes(labels, attacks):
    assert attack_classes("model", dict(enumerate(labels.split()))) == attacks


@pytest.mark.parametrize("labels", ["cat dog", "LABEL_0 LABEL_1 LABEL_2", "safe benign"])
def test_names_that_do_not_say_are_refused(labels):
    with pytest.raises(DetectorError, match="cannot tell which class"):
        attack_classes("model", dict(enumerate(labels.split())))
