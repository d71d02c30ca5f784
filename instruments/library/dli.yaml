slug: dli
title: Decision Load Index
description: Ten questions on how a knowledge worker's day is organised, as a gauge of how much undecided work they carry.
intro: Think of your work as it is these days. There are no right or wrong answers.

provenance:
  citation: Saleme, M. (2025). Decision Load Index. doi:10.5281/zenodo.18217577
  source: The topics, scoring, bands and reference norm are the author's. The questions, options and interpretations were written for Cohortwell.
  status: wording reconstructed
  limits:
    - It says nothing about health, and must never be presented as a diagnosis.
    - The author's item wording was not available, so the questions and options were written from the ten topics. The original is in the author's dli-instrument package (MIT); a team that has it can enter it as a new version.
    - The reference norm is author-reported, unverified, and from other wording. A study's own norms take its place once they have enough people.
    - The reference mean lies in HIGH LOAD, so about 59% of the reference sample count as elevated.
    - "The author's worked example gives 19 and the 57th percentile for 2 3 2 1 2 2 2 2 2 2. Those answers sum to 20. Cohortwell follows the stated rule: 20, HIGH LOAD, percentile 59.6."

pages:
  - key: page1
    items:
      - key: q1
        type: single
        label: Tasks on the to-do list
        text: How many tasks are on your to-do list right now?
        options:
          - {code: 0, label: 5 or fewer}
          - {code: 1, label: 6 to 15}
          - {code: 2, label: 16 to 30}
          - {code: 3, label: 31 to 50}
          - {code: 4, label: More than 50}
      - key: q2
        type: single
        label: Project switches a day
        text: On a typical working day, how many times do you switch from one project to another?
        options:
          - {code: 0, label: Once or not at all}
          - {code: 1, label: 2 or 3 times}
          - {code: 2, label: 4 to 6 times}
          - {code: 3, label: 7 to 10 times}
          - {code: 4, label: More than 10 times}
      - key: q3
        type: single
        label: Unread emails
        text: How many unread emails are in your work inbox right now?
        options:
          - {code: 0, label: 10 or fewer}
          - {code: 1, label: 11 to 50}
          - {code: 2, label: 51 to 200}
          - {code: 3, label: '201 to 1,000'}
          - {code: 4, label: 'More than 1,000'}
      - key: q4
        type: single
        label: Has a trusted capture system
        text: Do you have one place that you trust for noting tasks and ideas as they come up?
        note: 'Protective. Not reversed in scoring: the options already run from least load to most.'
        options:
          - {code: 0, label: 'Yes, and I always use it'}
          - {code: 1, label: 'Yes, and I usually use it'}
          - {code: 2, label: 'Yes, but I only sometimes use it'}
          - {code: 3, label: 'Yes, but I rarely use it'}
          - {code: 4, label: 'No, I have no such place'}
      - key: q5
        type: single
        label: How often a weekly review is done
        text: How often do you take time for a weekly review of your tasks and commitments?
        note: 'Protective. Not reversed in scoring: the options already run from least load to most.'
        options:
          - {code: 0, label: Every week}
          - {code: 1, label: Most weeks}
          - {code: 2, label: About once a month}
          - {code: 3, label: Less than once a month}
          - {code: 4, label: Never}
      - key: q6
        type: single
        label: Browser tabs open
        text: How many browser tabs do you usually have open while you work?
        options:
          - {code: 0, label: 5 or fewer}
          - {code: 1, label: 6 to 10}
          - {code: 2, label: 11 to 20}
          - {code: 3, label: 21 to 40}
          - {code: 4, label: More than 40}
      - key: q7
        type: single
        label: Feeling overwhelmed
        text: How often do you feel overwhelmed by everything you have to do at work?
        options:
          - {code: 0, label: Never}
          - {code: 1, label: Rarely}
          - {code: 2, label: Sometimes}
          - {code: 3, label: Often}
          - {code: 4, label: Almost always}
      - key: q8
        type: single
        label: Productivity apps used
        text: How many different apps do you use to keep track of your tasks, notes and plans?
        options:
          - {code: 0, label: One or none}
          - {code: 1, label: "2"}
          - {code: 2, label: 3 or 4}
          - {code: 3, label: 5 or 6}
          - {code: 4, label: 7 or more}
      - key: q9
        type: single
        label: Knows what to work on
        text: When you start work, how often do you know what to work on first?
        note: 'Protective. Not reversed in scoring: the options already run from least load to most.'
        options:
          - {code: 0, label: Almost always}
          - {code: 1, label: Often}
          - {code: 2, label: Sometimes}
          - {code: 3, label: Rarely}
          - {code: 4, label: Never}
      - key: q10
        type: single
        label: Works on unimportant tasks
        text: How often do you find yourself working on unimportant tasks while important ones wait?
        options:
          - {code: 0, label: Never}
          - {code: 1, label: Rarely}
          - {code: 2, label: Sometimes}
          - {code: 3, label: Often}
          - {code: 4, label: Almost always}

scores:
  - key: total
    label: Decision load
    description: How much undecided work you are carrying. It describes your working day, not your health.
    method: sum
    items: [q1, q2, q3, q4, q5, q6, q7, q8, q9, q10]
    elevated_from: 17
    bands:
      - min: 0
        max: 8
        label: LOW LOAD
        interpretation: Little unfinished work is piling up at the moment.
      - min: 9
        max: 16
        label: MODERATE LOAD
        interpretation: Your unfinished work looks under control. It is worth watching how this changes from one survey to the next.
      - min: 17
        max: 24
        label: HIGH LOAD
        interpretation: 'You have a lot of unfinished or undecided work. This band is common: the average of the reference sample lies in it. Taking on less, or keeping your tasks in one place, may help.'
      - min: 25
        max: 32
        label: VERY HIGH LOAD
        interpretation: You have a great deal of unfinished work at once. It may be time to decide what can go.
      - min: 33
        max: 40
        label: CRITICAL LOAD
        interpretation: This is near the top of the scale. Clearing the backlog and using fewer tools may help.
    norm:
      mean: 18.2
      sd: 7.4
      "n": 901
      population: Self-selected, technology-adjacent, mostly US knowledge workers, 2025-2026
      caveat: Author-reported, unverified, and from other wording.
