slug: nasa-tlx
title: NASA Task Load Index
description: Six ratings of the workload of a task, averaged without weights (Raw TLX).
intro: Think of the task that you have just done. For each question, choose the point on the scale that fits your experience.

provenance:
  citation: 'Hart, S. G., & Staveland, L. E. (1988). Development of NASA-TLX (Task Load Index): Results of empirical and theoretical research. In P. A. Hancock & N. Meshkati (Eds.), Human Mental Workload (pp. 139-183). North-Holland.'
  source: The standard wording, which NASA distributes for researchers' use.
  limits:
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

scores:
  - key: raw_tlx
    label: Raw TLX
    description: The average of the six workload ratings, from 0 to 100.
    method: mean
    items: [mental, physical, temporal, performance, effort, frustration]
