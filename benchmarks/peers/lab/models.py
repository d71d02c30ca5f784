from django.db import models


class Questionnaire(models.Model):
    title = models.CharField(max_length=200)


class Submission(models.Model):
    questionnaire = models.ForeignKey(Questionnaire, models.CASCADE)
    answers = models.JSONField()


class Person(models.Model):
    """The roster's columns, in one table."""

    external_id = models.CharField(max_length=100, unique=True)
    email = models.EmailField(unique=True)
    name = models.CharField(max_length=200)
    timezone = models.CharField(max_length=60)
    start_date = models.DateField()
    age = models.IntegerField()
    gender = models.CharField(max_length=60)
    consented_on = models.DateField()
    consent_share = models.CharField(max_length=3)
