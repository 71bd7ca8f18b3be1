bugfixes:
  - rocm_report - no part of a cell in ``report.csv`` is a formula, also where a spreadsheet splits it at a semicolon or a space.
