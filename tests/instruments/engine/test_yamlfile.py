import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from instruments.engine import Refusal, yamlfile
from instruments.engine.parts import UNSTORABLE


def test_text_that_looks_like_something_else_stays_text():
    words = ["no", "No", "on", "10:30", "001017", "1.10", "2026-01-31", "0x1f", "1e3", "None", "NULL", ".nan"]
    assert yamlfile.read("".join(f"- {word}\n" for word in words)).data == words
    assert yamlfile.read("[1, -2.5, true, null, '3']").data == [1, -2.5, True, None, "3"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_editors_encodings_and_line_ends_read_alike(encoding, newline):
    file = yamlfile.read("a: |\n  Zoë\nb:\n  - x\n".replace("\n", newline).encode(encoding))
    assert (file.data, file.line(["b", 0])) == ({"a": "Zoë\n", "b": ["x"]}, 4)


def test_what_yaml_1_2_allows_inside_braces_is_read():
    text = "%YAML 1.2\n---\na: {text: How are you?, at: 10:30, url: https://example.org/a}\n"
    assert yamlfile.read(text).data == {
        "a": {"text": "How are you?", "at": "10:30", "url": "https://example.org/a"}
    }


def test_aliases_and_merges_repeat_what_they_name():
    data = yamlfile.read("a: &x {p: 1, q: 2}\nb: *x\nc: {q: 3, <<: *x}\nd: {<<: *x, p: 4}\n").data
    assert (data["b"], data["c"], data["d"]) == ({"p": 1, "q": 2}, {"p": 1, "q": 3}, {"p": 4, "q": 2})


DOUBLING = "a0: &a0 [[], []]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 30))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (DOUBLING, "more than 400,000 values"),
        (f"a: &a {'x' * 10_000}\nb: [{'*a, ' * 500}]", "more than 4,000,000 characters"),
        ("a: &a [*a]", "names nothing that is complete"),
        ("[" * 50 + "]" * 50, "nested more than 40"),
        ("[" * 500_000, "nest"),
        ("#" * 4_000_001, "limit of 4 MB"),
        ("a: 1\nb: 2\na: 3", "line 3: 'a' was already given on line 1"),
        ("a: !!python/object:dict {}", "tags are not supported"),
        ("a:\n\t- b", "line 2: a tab"),
        ("a: b\ntext: Note: this", "line 2: .*put quotes"),
        ("a: 1\n---\nb: 2", "second document"),
        ("a: b\nc: \x00", "line 2"),
        ('a: b\nc: "\\0"', "line 2: an escape"),
        ('a: b\nc: "\\ud800"', "line 2"),
        ('a: "\\UFFFFFFFF"', "not valid YAML"),
        ("a: b\nc: Zoë".encode("cp1252"), r"not UTF-8 text \(line 2\)"),
    ],
    ids=range(16),
)
def test_a_bad_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(Refusal, match=cause):
        yamlfile.read(content)


TEXT = (
    st.text(max_size=12).map(lambda text: UNSTORABLE.sub("", text))
    | st.text(" \n:#-?'\"[,1.ano", max_size=8)
    | st.sampled_from(["null", "true", "1.5", ""])
)
LEAF = st.none() | st.booleans() | st.integers(-(10**15), 10**15) | st.sampled_from([0.5, -18.2]) | TEXT


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(
    st.dictionaries(
        TEXT, LEAF | st.lists(LEAF | st.dictionaries(TEXT, LEAF, max_size=2), max_size=3), max_size=3
    )
)
def test_what_is_written_reads_back_the_same(data):
    assert yamlfile.read(yamlfile.dump(data)).data == data
