minor_changes:
  - playbooks - ``rocm_hosts`` is the pattern that they run on, ``all`` by default. It can be given with ``-e``, in the
    ``vars`` of ``import_playbook``, or in the inventory. An empty or mistyped one is refused.
  - rocm_facts, binary_info - the action group ``gpulab.rocm.facts`` sets their common options in ``module_defaults``.
  - rocm_sdk, rocm_driver, rocm_python, rocm_tensile, rocm_runtime - in a play of your own, each ends with one line on what
    is left to do, and the role that does it.
  - site - ``--check`` leaves out the tasks that it would only skip.
  - roles - ``ansible-doc`` has examples for each, and describes the keys of ``rocm_facts``.
bugfixes:
  - rocm_report, doctor - where ``rocm_become`` is not set, the facts are gathered as root if the play or ``--become`` says so.
  - roles - the facts that they leave still cover the ``users``, ``workloads`` and other things that the play asked
    ``rocm_facts`` about. The roles act on none of those.
