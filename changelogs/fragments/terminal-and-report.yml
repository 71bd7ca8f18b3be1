---
minor_changes:
  - Under the table, a run tells each cause with its hosts and its fix, what has changed, and the command to type next.
  - The report keeps what a run did not see, with its age. ``rocm_report_forget`` drops a retired host.
  - The report lists programs by host, and is also written as ``report.prom``. The CSV has a new last column, ``findings``.
  - A Tensile folder takes one line in a diff, and an install says what it will fetch.
bugfixes:
  - A host has one verdict, in the table, the page, the CSV and the JSON. The CSV's column ``verdict`` is now the host's.
  - The playbooks fail where the inventory has no hosts.
  - A failed smoke test or task is no longer given an unrelated finding's fix, and a missing sudo password is named with ``-K``.
  - Fixes name ``ansible-playbook gpulab.rocm.site``, which works with the collection installed.
