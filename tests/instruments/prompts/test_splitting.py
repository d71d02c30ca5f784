from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from instruments.prompts import analyze, score
from instruments.prompts.splitting import MAX_SUBTASKS, split_steps


def texts(prompt):
    return [step.text for step in split_steps(prompt)[0]]


def test_one_long_sentence_of_six_tasks_becomes_six_subtasks_each_with_its_own_score():
    subtasks = analyze(
        "Analyze the logs, fix the bug, write tests, deploy the app, update the docs and create a summary."
    ).subtasks
    assert [subtask.text for subtask in subtasks] == [
        "Analyze the logs,",
        "fix the bug,",
        "write tests,",
        "deploy the app,",
        "update the docs",
        "and create a summary.",
    ]
    assert [subtask.composite_load for subtask in subtasks] == [0.042, 0.03, 0.03, 0.03, 0.03, 0.03]


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("- Fix it\n- The docs need work", ["- Fix it", "- The docs need work"]),
        ("fix the bug\r\nwrite tests", ["fix the bug", "write tests"]),
        ("Do this: 1. Read it 2. Fix it", ["Do this: 1. Read it", "Do this:\n2. Fix it"]),
        ("(1) read it (2) fix it", ["(1) read it", "(2) fix it"]),
        ("Step 1: read it. Step 2: fix it.", ["Step 1: read it.", "Step 2: fix it."]),
        ("Update to version 2. Deploy it.", ["Update to version 2.", "Deploy it."]),
        ("Wash the car and feed the dog.", ["Wash the car", "and feed the dog."]),
        ("Who wrote it? Why?", ["Who wrote it?", "Why?"]),
        ("Fix it. It is slow. Deploy it.", ["Fix it. It is slow.", "Deploy it."]),
        ("You must fix it and you should test it.", ["You must fix it", "and you should test it."]),
    ],
)
def test_prompts_are_cut_at_actions_list_items_and_steps(prompt, expected):
    assert texts(prompt) == expected


@pytest.mark.parametrize(
    "whole",
    [
        "Read and summarize the report.",
        "Write the code, test cases and design notes.",
        "Using the logs, find the cause.",
        'Translate "Stop. Fix the bug, and write tests" to French.',
        "Run `make, then deploy it` (or ask, and wait for me).",
        "Send it to Dr. Read, e.g. by mail.",
        "Write a report covering:\n- cost\n- time",
        "1. Write a report\n   - add a title\n   - add a date",
        "Fix the bug that makes the importer\nsend mail twice.",
        "Fix this:\n```py\nx = 1. Then deploy it, and write it\n\nprint('```')\n- run it\n```",
        "Fix this:\n\n    run it. Then deploy it\n    write it",
        "Fix this:\n~~~\nDeploy it.\nWrite it.\n~~~",
    ],
)
def test_what_belongs_together_stays_in_one_step(whole):
    assert texts(f"Fetch the data.\n{whole}\n\nUpload the result.") == [
        "Fetch the data.",
        whole,
        "Upload the result.",
    ]


def test_a_code_block_left_open_runs_to_the_end():
    assert texts("Read it. Fix it:\n```\nDeploy it. Write it.") == [
        "Read it.",
        "Fix it:\n```\nDeploy it. Write it.",
    ]


@pytest.mark.parametrize(
    "rule",
    [
        "Never delete, move or rename the files.",
        "Don't update the schema and deploy it.",
        "Do not\ndelete the files.",
        "You must not write to the database.",
        "Never:\n- delete files\n- send mail",
        "## Rules\n- Use British spelling\n- Write short sentences",
    ],
)
def test_a_rule_goes_whole_to_every_step_and_its_verbs_never_become_tasks(rule):
    steps, _ = split_steps(f"Fix the bug. Write the notes.\n\n{rule}")
    assert [step.instruction for step in steps] == ["Fix the bug.", "Write the notes."]
    assert all(step.text.endswith(rule) for step in steps)


@pytest.mark.parametrize(
    ("prompt", "shared", "holders"),
    [
        ("Fix it, deploy it, but never use sudo.", "never use sudo", [0, 1]),
        ("1. Fetch it. Do not cache it.\n2. Fix it.", "Do not cache", [0]),
        ("1. Fetch it.\n2. Fix it.\n\nIn step 2, never use sudo.", "sudo", [1]),
        ("1. Fetch it. 2. Fix it. Never use sudo.", "sudo", [0, 1]),
        ("Fix it. Deploy it. When deploying, always use the staging key.", "staging", [1]),
        ("Summarize it. Fix it. Deploy it. Return the result as JSON.", "JSON", [2]),
        ("Summarize it. Fix it. Deploy it. Return the summary as JSON.", "JSON", [0]),
        ("Summarize it. Fix it. Format every answer as a table.", "table", [0, 1]),
        ("Respond in YAML. Summarize it. Fix it.", "YAML", [0, 1]),
        ("You are an editor. Summarize it. Fix it.", "editor", [0, 1]),
        ("Read it. If it is green, merge the branch and deploy the app.", "If it is green", [1, 2]),
        ("Read it.\nFor each file:\n- fix it\n- test it", "For each file", [1, 2]),
    ],
)
def test_rules_formats_and_conditions_reach_the_steps_that_need_them(prompt, shared, holders):
    assert [index for index, text in enumerate(texts(prompt)) if shared in text] == holders


def test_a_condition_in_mid_sentence_keeps_its_actions():
    assert texts("Run the tests, and if they fail, fix them and run them again, and finally deploy it.") == [
        "Run the tests,",
        "and if they fail, fix them and run them again,",
        "and finally deploy it.",
    ]


def test_a_subtask_is_scored_with_what_was_carried_to_it():
    first = analyze("Fix it. Write it. Deploy it. Never guess.").subtasks[0]
    assert (first.instruction, first.carried) == ("Fix it.", ("Never guess.",))
    assert first.composite_load == score("Fix it. Never guess.").composite_load


def test_very_many_actions_are_grouped_in_order():
    prompt = " ".join(f"Fix bug{number}." for number in range(100))
    assert len(texts(prompt)) == MAX_SUBTASKS
    assert " ".join(texts(prompt)) == prompt


def test_a_heavy_prompt_without_separate_actions_says_how_it_was_cut():
    background, one_breath = analyze("It rained. " * 12), analyze("if maybe error " * 9)
    assert (len(background.subtasks), background.warnings[-1].code) == (3, "cut_at_sentences")
    assert (len(one_breath.subtasks), one_breath.warnings[-1].code) == (1, "not_split")


FRAGMENTS = st.sampled_from(
    [
        *(
            "Fix the @",
            "write @",
            "deploy it @",
            "Never @",
            "do not @",
            "return @ as JSON",
            "If @",
            "@",
            "@?",
        ),
        *("and", "then", "finally", "otherwise", "@,", "@;", "@.", "@:", "Step 1:", "Step 2:", "1.", "2."),
        *("\n", "\n\n", "\r\n", "\n- ", "\n  - ", "\n1. ", "\n# ", "\n## Rules\n", "\nOutput:\n", "\n\n    "),
        *("`", '"', "(", ")", "```", "\n```\n"),
    ]
) | st.text(max_size=3)


def numbered(fragments):
    return " ".join(fragment.replace("@", f"w{index}x") for index, fragment in enumerate(fragments))


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(FRAGMENTS, min_size=8, max_size=60).map(numbered).filter(str.strip))
def test_splitting_loses_no_word_invents_none_and_keeps_the_order(prompt):
    steps, _ = split_steps(prompt)
    assert not Counter(prompt.split()) - Counter(word for step in steps for word in step.text.split())
    for words in (*(step.text for step in steps), " ".join(step.instruction for step in steps)):
        remaining = iter(prompt.split())
        assert all(word in remaining for word in words.split())


PROSE = st.lists(st.sampled_from(["Fix it.", "write it,", "and", "Never", "\n", "\n\n", "\n- ", "\n# "]))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(PROSE, PROSE, PROSE)
def test_a_fenced_block_is_never_cut(before, inside, after):
    block = f"```\n{' '.join(inside)}\n```"
    assert any(block in text for text in texts(f"{' '.join(before)}\n{block}\n{' '.join(after)}"))
