import gzip
import json

import pytest

from wardstream.classifier import DetectorError
from wardstream.classifier.corpus import Row, read_file, read_rows

RECORDS = [{"text": 'é, "b"\nc', "label": 1, "channel": "tool"}, {"text": "d\u2028", "label": False}]
LINES = "\r\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS)


def test_plain_and_compressed_files_are_read_and_dev_is_kept_apart(tmp_path):
    line = json.dumps({"text": "abc", "label": 1, "channel": "tool", "span": [1, 3]})
    (tmp_path / "train.jsonl").write_text('{"text": "hi", "label": 0, "channel": "user"}\n\n')
    (tmp_path / "train_more.jsonl.gz").write_bytes(gzip.compress(line.encode()))
    (tmp_path / "dev.jsonl").write_text(line)

    assert read_rows(tmp_path, "train") == [
        Row("hi", False, False, None, "", "train.jsonl:1"),
        Row("abc", True, True, (1, 3), "", "train_more.jsonl.gz:1"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize(
    "content",
    [
        LINES,
        json.dumps(RECORDS, indent=1),
        'text,label,channel\r\n"é, ""b""\nc",1,tool\r\n,,\r\nd\u2028,0,\r\n',
        '"Label";"Text";"Channel"\ninjection;"é, ""b""\nc";Tool\nFALSE;d\u2028',
    ],
    ids=["lines", "array", "csv", "semicolons"],
)
def test_every_form_gives_the_same_rows(tmp_path, content, encoding):
    (tmp_path / "rows").write_bytes(content.encode(encoding))
    rows = [(row.text, row.attack, row.from_tool) for row in read_file(tmp_path / "rows", "user")]
    assert rows == [('é, "b"\nc', True, True), ("d\u2028", False, False)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\n{", "rows:2: not JSON"),
        (b"[" * 100_000, "rows: not JSON"),
        (b"[1]", "rows, item 1: a row needs a text and a label"),
        (b'{"text": "a", "label": 2}', "rows:1: label must be .* not 2"),
        (b'{"text": "a", "label": 1}', "rows:1: channel must be user or tool, not None"),
        (b'{"text": "a", "label": 1, "channel": "tool", "span": [0, 2]}', "rows:1: span must be"),
        (b"label,text\n1,a,b", "rows:2: more cells than the header has"),
        (b'label,text\n1,"a\n0,b', "rows:3: unexpected end of data"),
        (b"prompt,class\na,1", "names the columns text and label"),
        (b"text,label\ncaf\xe9,0", "not UTF-8 at byte 14"),
        ("text,label".encode("utf-16"), "not UTF-8 at byte 0: save it as UTF-8"),
        (b"", "must be JSON Lines"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, content, message):
    (tmp_path / "rows").write_bytes(content)
    with pytest.raises(DetectorError, match=message):
        read_file(tmp_path / "rows")
