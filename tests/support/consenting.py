"""A consent text with every part, and the steps of taking part, for tests."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connection
from django.urls import reverse

from surveys.portal.survey import survey_url
from tests.support import make

FULL_TEXT = {
    "text": "# Purpose\n\nWe ask **ten** questions once a month.\n\n- It is your choice.\n- You can stop.",
    "options": [
        {"key": "share", "purpose": "sharing", "text": "My answers may be published."},
        {"key": "again", "purpose": "recontact", "text": "You may ask me about later studies."},
    ],
    "questions": [
        {
            "text": "When can you stop?",
            "options": ["Never", "At any time"],
            "answer": "At any time",
            "explanation": "It is up to you.",
        }
    ],
    "signature": True,
}
AMENDED = {**make.CONSENT, "text": "Taking part is your own choice.", "summary": "We added a word."}


def agree(client, version=1, **fields):
    return client.post(reverse("portal:consent"), {"version": version, **fields}, follow=True)


def answer_dli(client, assignment, value=2):
    """Posts each screen in turn, and returns the page that follows the last one that was accepted."""
    page = client.get(survey_url(assignment, "dli"), follow=True)
    for _ in range(10):
        address = page.request["PATH_INFO"]
        page = client.post(address, {f"q{n}": value for n in range(1, 11)}, follow=True)
        if page.resolver_match.url_name != "screen":
            return page
    raise AssertionError("The survey did not end.")


def entry_links(page):
    return list(dict.fromkeys(re.findall(r"https?://[^\s\"<]+/go/\w+", page.text)))


def all_at_once(work, arguments):
    """Runs `work` on each argument in a thread and a database connection of its own."""
    start = Barrier(len(arguments))

    def run(argument):
        try:
            start.wait(60)
            return work(argument)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(arguments)) as pool:
        return list(pool.map(run, arguments))
