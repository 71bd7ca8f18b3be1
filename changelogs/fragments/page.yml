bugfixes:
  - rocm_report - no part of a cell in ``report.csv`` is a formula, also where a spreadsheet splits it at a semicolon or a space.
  - rocm_report - the page's Tensile table goes by the target that a card runs as, so a host that works through the override is not shown as missing files.
  - rocm_report - the page sorts each column by its values, prints all rows and fixes, fits a phone, and shows after Back the filter that it applies.
  - rocm_report - all text on the page has a contrast of at least 4.5, in light and in dark.
minor_changes:
  - rocm_report - on the page, each host opens to its findings and fixes, installs, links, Tensile files and programs, and has an address of its own.
  - rocm_report - the page searches every finding. Words are now searched as one phrase, and commas separate phrases.
