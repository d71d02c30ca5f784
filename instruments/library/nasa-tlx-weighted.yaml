slug: nasa-tlx-weighted
title: NASA Task Load Index, weighted
description: The six ratings, then 15 pairwise comparisons in random order that give each rating its weight.
intro: Think of the task that you have just done. For each question, choose the point on the scale that fits your experience.

provenance:
  citation: 'Hart, S. G., & Staveland, L. E. (1988). Development of NASA-TLX (Task Load Index): Results of empirical and theoretical research. In P. A. Hancock & N. Meshkati (Eds.), Human Mental Workload (pp. 139-183). North-Holland.'
  source: The standard wording, which NASA distributes for researchers' use. The instructions for the comparisons were written for Cohortwell.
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
  - key: comparisons
    title: Sources of workload
    shuffle: true
    items:
      - key: comparing
        type: instructions
        text: You will see the six sources of workload in pairs. In each pair, choose the one that mattered more in this task.
        help: |-
          Mental Demand: How mentally demanding was the task?
          Physical Demand: How physically demanding was the task?
          Temporal Demand: How hurried or rushed was the pace of the task?
          Performance: How successful were you in accomplishing what you were asked to do?
          Effort: How hard did you have to work to accomplish your level of performance?
          Frustration: How insecure, discouraged, irritated, stressed, and annoyed were you?
      - key: mental_vs_physical
        type: pairwise
        label: Mental Demand or Physical Demand
        text: Which contributed more to the workload of the task?
        shuffle: true
        options:
          - {code: mental, label: Mental Demand}
          - {code: physical, label: Physical Demand}
      - key: mental_vs_temporal
        type: pairwise
        label: Mental Demand or Temporal Demand
        text: Which contributed more to the workload of the task?
        shuffle: true
        options:
          - {code: mental, label: Mental Demand}
          - {code: temporal, label: Temporal Demand}
      - key: mental_vs_performance
        type: pairwise
        label: Mental Demand or Performance
        text: Which contributed more to the workload of the task?
        shuffle: true
        options:
          - {code: mental, label: Mental Demand}
          - {code: performance, label: Performance}
      - key: mental_vs_effort
        type: pairwise
        label: Mental Demand or Effort
        text: Which contributed more to the workload of the task?
        shuffle: true
        options:
          - {code: mental, label: Mental Demand}
          - {code: effort, label: Effort}
      - key: mental_vs_frustration
        type: pairwise
        label: Mental Demand or Frustration
        text: Which contributed more to the workload of the task?
        shuffle: true
        options:
          - {code: mental, label: Mental Demand}
          - {code: frustration, label: Frustration}
      - key: physical_vs_temporal
        type: pairwise
        label: Physical Demand or Temporal Demand
        text: Which contributed more to the workload of the task?
        shuffle: true
        options:
          - {code: physical, label: Physical Demand}
          - {code: temporal, label: Temporal Demand}
      - key: physical_vs_performance
        type: pairwise
        label: Physical Demand or Performance
        text: Which contributed more to the workload of the task?
        shuffle: true
        options:
          - {code: physical, label: Physical Demand}
          - {code: performance, label: Performance}
      - key: physical_vs_effort
        type: pairwise
        label: Physical Demand or Effort
        text: Which contributed more to the workload of the task?
        shuffle: true
        options:
          - {code: physical, label: Physical Demand}
          - {code: effort, label: Effort}
      - key: physical_vs_frustration
        type: pairwise
        label: Physical Demand or Frustration
        text: Which contributed more to the workload of the task?
        shuffle: true
        options:
          - {code: physical, label: Physical Demand}
          - {code: frustration, label: Frustration}
      - key: temporal_vs_performance
        type: pairwise
        label: Temporal Demand or Performance
        text: Which contributed more to the workload of the task?
        shuffle: true
        options:
          - {code: temporal, label: Temporal Demand}
          - {code: performance, label: Performance}
      - key: temporal_vs_effort
        type: pairwise
        label: Temporal Demand or Effort
        text: Which contributed more to the workload of the task?
        shuffle: true
        options:
          - {code: temporal, label: Temporal Demand}
          - {code: effort, label: Effort}
      - key: temporal_vs_frustration
        type: pairwise
        label: Temporal Demand or Frustration
        text: Which contributed more to the workload of the task?
        shuffle: true
        options:
          - {code: temporal, label: Temporal Demand}
          - {code: frustration, label: Frustration}
      - key: performance_vs_effort
        type: pairwise
        label: Performance or Effort
        text: Which contributed more to the workload of the task?
        shuffle: true
        options:
          - {code: performance, label: Performance}
          - {code: effort, label: Effort}
      - key: performance_vs_frustration
        type: pairwise
        label: Performance or Frustration
        text: Which contributed more to the workload of the task?
        shuffle: true
        options:
          - {code: performance, label: Performance}
          - {code: frustration, label: Frustration}
      - key: effort_vs_frustration
        type: pairwise
        label: Effort or Frustration
        text: Which contributed more to the workload of the task?
        shuffle: true
        options:
          - {code: effort, label: Effort}
          - {code: frustration, label: Frustration}

scores:
  - key: raw_tlx
    label: Raw TLX
    description: The average of the six workload ratings, from 0 to 100.
    method: mean
    items: [mental, physical, temporal, performance, effort, frustration]
  - key: weighted_tlx
    label: Weighted TLX
    description: The six ratings, each weighted by how often you chose it, from 0 to 100.
    method: weighted_mean
    items: [mental, physical, temporal, performance, effort, frustration]
    weights_from:
      - mental_vs_physical
      - mental_vs_temporal
      - mental_vs_performance
      - mental_vs_effort
      - mental_vs_frustration
      - physical_vs_temporal
      - physical_vs_performance
      - physical_vs_effort
      - physical_vs_frustration
      - temporal_vs_performance
      - temporal_vs_effort
      - temporal_vs_frustration
      - performance_vs_effort
      - performance_vs_frustration
      - effort_vs_frustration
