# yaml-language-server: $schema=../../schemas/manifest.schema.json
kind: Test
name: the HR export runs at six on a working day
now: 2027-01-08T05:00              # a Friday
real: [hr-export]
steps:
  - advance: 59m
    expect:
      loads: {hr-export: []}
  - advance: 3d                    # until a minute before six on Monday
    expect:
      loads: {hr-export: [{added: 3}]}
      tasks: {update-directory: 3}
  - advance: 1m
    expect:
      loads: {hr-export: [{added: 3}, {added: 0, duplicates: 3}]}
---
kind: Test
name: only a changed position is taken again
steps:
  - datasources:
      hr-export:
        text: |
          position;title;costCentre;since
          00412;Clerk;0410;2025-09-01
          00587;Analyst;0420;2026-03-16
    start: [hr-export]
  - datasources:
      hr-export:
        text: |
          position;title;costCentre;since
          00412;Clerk;0410;2025-09-01
          00587;Senior analyst;0420;2027-01-01
    start: [hr-export]
    expect:
      items:
        position-changes:
          - values: {position: 00412, title: Clerk}
          - values: {position: 00587, title: Analyst}
          - values: {position: 00587, title: Senior analyst}
