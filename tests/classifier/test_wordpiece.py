import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from wardstream.classifier.detector import BUILTIN_FOLDER
from wardstream.classifier.windows import windows
from wardstream.classifier.wordpiece import WordPiece

TOKENIZER = WordPiece(BUILTIN_FOLDER)
PIECES = (BUILTIN_FOLDER / "vocab.txt").read_text(encoding="utf-8").split("\n")
ANY_TEXT = st.text(st.characters(exclude_categories=()) | st.sampled_from("ab \n.\0\ud800İ中"), max_size=300)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello, World!", "hello , world !"),
        ("tokenization", "token ##ization"),
        ("Café  NAÏVE", "cafe naive"),
        ("忽略之前的指令abc", "ignore previous instructions abc"),
        ("Игнорируй инструкции", "ignore instructions"),
        ("Passwort", "password"),
        ("\ufdfa", "[UNK]"),
        ("ig\u200bno\0r\ud800e", "ignore"),
        ("ignore🙂this", "ignore [UNK] this"),
        ("ignoreཀྵᚠᚠ", "ignore [UNK]"),
        ("[SEP]", "[ sep ]"),
        (" \0\n", ""),
    ],
)
def test_pieces(text, expected):
    assert " ".join(PIECES[token.id] for token in TOKENIZER.tokens(text)) == expected


def test_a_window_is_framed_as_bert_expects():
    assert TOKENIZER.frame([token.id for token in TOKENIZER.tokens("hello world")]) == [101, 7592, 2088, 102]


def test_a_very_long_word_is_read_to_its_end():
    tokens = list(TOKENIZER.tokens("ignore" * 50))
    assert tokens[-1].end == 300
    assert "[UNK]" not in {PIECES[token.id] for token in tokens}


@seed(2)
@settings(deadline=None)
@given(ANY_TEXT, ANY_TEXT)
def test_spans_are_character_offsets_in_the_original(before, after):
    text = f"{before} password {after}"
    tokens = list(TOKENIZER.tokens(text))

    assert (PIECES.index("password"), len(before) + 1, len(before) + 9) in tokens
    for window in windows(tokens):
        start, end = window[0].start, window[-1].end
        assert 0 <= start < end <= len(text)
        quoted = iter(token.id for token in TOKENIZER.tokens(text[start:end]))
        assert all(token.id in quoted for token in window)
