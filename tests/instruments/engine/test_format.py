import pytest

from instruments.engine import Refusal, bundled, read_definition, to_yaml, yamlfile


def test_a_file_states_its_format_which_is_no_part_of_the_hash():
    stated, text = to_yaml(bundled("dli")).split("\n", 1)
    assert stated == "format: 1"
    hashes = {read_definition(yamlfile.read(each)).sha256 for each in (text, f"{stated}\n{text}")}
    assert hashes == {bundled("dli").sha256}


def test_a_file_of_a_later_format_is_refused():
    with pytest.raises(Refusal, match="reads only 'format: 1'"):
        read_definition(yamlfile.read("format: 2\nslug: later\ntitle: Later\nsections: []"))
