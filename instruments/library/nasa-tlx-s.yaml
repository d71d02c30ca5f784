slug: nasa-tlx-s
title: NASA-TLX-S
description: 'A proposed extension of the NASA Task Load Index for people who supervise AI agents: the six standard ratings, then four on supervision.'
intro: Think of the task that you have just done. For each question, choose the point on the scale that fits your experience.

provenance:
  citation: 'For the first six items: Hart, S. G., & Staveland, L. E. (1988). Development of NASA-TLX (Task Load Index): Results of empirical and theoretical research. In P. A. Hancock & N. Meshkati (Eds.), Human Mental Workload (pp. 139-183). North-Holland.'
  source: The first six items have the standard wording, which NASA distributes for researchers' use. No wording has been published for the other four; they were written for Cohortwell in the same manner.
  status: draft, not validated
  limits:
    - It counts as validated only after a pilot with cognitive interviews and a main study whose factor analysis meets CFI > .95, RMSEA < .06 and SRMR < .08.
    - Performance runs from Perfect (0) to Failure (100), toward more load, and is not reversed. Data from elsewhere may run the other way.
    - There are no bands and no reference norm.
    - On a narrow screen the 21 steps wrap onto several rows, unlike the single line of the paper form.

pages:
  - key: ratings
    items:
      - key: mental
        type: scale
        title: Mental Demand
        text: How mentally demanding was the task?
        min: 0
        max: 100
        step: 5
        low: Very Low
        high: Very High
      - key: physical
        type: scale
        title: Physical Demand
        text: How physically demanding was the task?
        min: 0
        max: 100
        step: 5
        low: Very Low
        high: Very High
      - key: temporal
        type: scale
        title: Temporal Demand
        text: How hurried or rushed was the pace of the task?
        min: 0
        max: 100
        step: 5
        low: Very Low
        high: Very High
      - key: performance
        type: scale
        title: Performance
        text: How successful were you in accomplishing what you were asked to do?
        min: 0
        max: 100
        step: 5
        low: Perfect
        high: Failure
      - key: effort
        type: scale
        title: Effort
        text: How hard did you have to work to accomplish your level of performance?
        min: 0
        max: 100
        step: 5
        low: Very Low
        high: Very High
      - key: frustration
        type: scale
        title: Frustration
        text: How insecure, discouraged, irritated, stressed, and annoyed were you?
        min: 0
        max: 100
        step: 5
        low: Very Low
        high: Very High
  - key: supervision
    title: Supervising the agents
    items:
      - key: trust_calibration
        type: scale
        title: Trust Calibration Demand
        text: How hard did you have to work to keep track of how far each agent could be relied on?
        min: 0
        max: 100
        step: 5
        low: Very Low
        high: Very High
      - key: oversight
        type: scale
        title: Oversight Demand
        text: How demanding was it to pick out and judge the agents' outputs?
        min: 0
        max: 100
        step: 5
        low: Very Low
        high: Very High
      - key: integration
        type: scale
        title: Integration Demand
        text: How demanding was it to reconcile outputs that differed in form and content?
        min: 0
        max: 100
        step: 5
        low: Very Low
        high: Very High
      - key: intervention_decision
        type: scale
        title: Intervention Decision Demand
        text: How demanding was it to decide when and how to step in?
        min: 0
        max: 100
        step: 5
        low: Very Low
        high: Very High

scores:
  - key: raw_tlx
    label: Raw TLX
    description: The average of the six workload ratings, from 0 to 100.
    method: mean
    items: [mental, physical, temporal, performance, effort, frustration]
  - key: supervisor
    label: Supervisor load
    description: The average of the four supervision ratings, from 0 to 100.
    method: mean
    items: [trust_calibration, oversight, integration, intervention_decision]
  - key: overall
    label: Overall load
    description: The average of all ten ratings, from 0 to 100.
    method: mean
    items:
      - mental
      - physical
      - temporal
      - performance
      - effort
      - frustration
      - trust_calibration
      - oversight
      - integration
      - intervention_decision
