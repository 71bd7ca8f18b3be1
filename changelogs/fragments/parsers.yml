security_fixes:
  - rocm_facts - an account's files, programs and processes can no longer hold up the facts or make them megabytes long
    with long variables, long search paths, wildcards or a conda root that links to itself. Past a limit, a program's
    answer is not known. See "Limits on input" in docs/facts.md.
bugfixes:
  - rocm_facts - an ``RPATH`` of more than 8 KiB is read in full, and so are all of a conda environment's ``activate.d`` scripts.
  - rocm_facts - a Slurm list with an empty range, such as ``n[1-999999999][2-1]``, is no longer walked to its end.
  - rocm_python - a broken link or tag on an index's page is passed over, and no longer raises.
