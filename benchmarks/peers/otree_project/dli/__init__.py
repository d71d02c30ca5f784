"""Ten questions with five options each, on one page, and their sum."""

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, Page, models, widgets

KEYS = [f"q{number}" for number in range(1, 11)]


class C(BaseConstants):
    NAME_IN_URL = "dli"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    q1, q2, q3, q4, q5, q6, q7, q8, q9, q10 = (
        models.IntegerField(choices=[0, 1, 2, 3, 4], widget=widgets.RadioSelect) for _ in KEYS
    )
    total = models.IntegerField()


class Questions(Page):
    form_model = "player"
    form_fields = KEYS

    @staticmethod
    def before_next_page(player: Player, timeout_happened: bool) -> None:
        player.total = sum(getattr(player, key) for key in KEYS)


class Thanks(Page):
    pass


page_sequence = [Questions, Thanks]
