"""Experiments for tests, and a participant who works through one without a browser."""

import re

from django.urls import reverse

from surveys.experiments.design import Design
from surveys.experiments.protocol import set_design
from surveys.models.experiments import Block
from tests.support import make

TWO_BLOCKS = {"factors": {"sampling_rate": ["low", "high"]}, "agents": 2, "outputs_per_agent": 2}


def experiment(study=None, instruments=("nasa-tlx-s",), **design):
    wave = make.wave(study or make.study(), "main", instruments=instruments)
    set_design(wave, Design.from_document(TWO_BLOCKS | design))
    return wave


def admin_url(wave, name):
    return reverse(f"admin:{name}", args=[wave.study.slug, wave.pk])


class Player:
    def __init__(self, wave, **fields):
        self.participant = make.participant(wave.study, **fields)
        self.assignment = make.assignment(self.participant, wave)
        self.client = make.in_portal(self.participant)
        self.url = reverse("portal:experiment", args=[self.assignment.pk])

    @property
    def blocks(self):
        return Block.objects.filter(allocation=self.assignment.pk)

    def look(self):
        return self.client.get(self.url, follow=True)

    @property
    def position(self):
        """Such as "1.review.0", or "" on a page that is not the experiment's own."""
        found = re.search(r'name="_at" value="([^"]+)"', self.look().text)
        return found.group(1) if found else ""

    def send(self, url=None, **data):
        return self.client.post(url or self.url, {"_at": self.position} | data, follow=True)

    def step(self):
        """Takes the laziest step that the page allows."""
        page = self.look()
        if page.redirect_chain:
            answers = dict.fromkeys(re.findall(r'name="([a-z]\w+)" value="50"', page.text), 50)
            return self.client.post(page.redirect_chain[-1][0], answers)
        trust = dict.fromkeys(re.findall(r'name="(trust_a\d)"', page.text), 70)
        do = "accept" if 'value="accept"' in page.text else "open"
        at = re.search(r'name="_at" value="([^"]+)"', page.text).group(1)
        return self.client.post(self.url, {"_at": at, "do": do, "synthesis": "A synthetic summary.", **trust})

    def play(self, until=None):
        """Goes on until the position starts with `until`, or else to the end."""
        for _ in range(80):
            self.assignment.refresh_from_db()
            if self.position.startswith(until) if until else self.assignment.completed_at:
                return self
            self.step()
        raise AssertionError(f"stuck at {self.position}")
