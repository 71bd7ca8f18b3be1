minor_changes:
  - rocm_report - leaves a summary under the key ``rocm_report``, as ``set_stats`` does, which ansible-runner and AWX keep as the job's artifacts.
  - rocm_report - the table gives the top finding in words.
  - site - ends with "log in again" where it has changed the groups or the variables of logins.
  - uninstall - ends with what it removed and what it kept, and names ``-K`` where sudo needs a password.
bugfixes:
  - uninstall - the report and the metrics show the host as ``uninstalled``, and no longer keep its last verdict.
  - doctor - a host whose smoke test failed is no longer called ready before a test has passed.
  - doctor - no longer advises setting up hosts that are set up.
  - rocm_report - a run under sudo leaves the report's folder to the caller, and a folder that an earlier one left to root no longer fails the run.
  - rocm_report - a failed task comes with a fix, and the error of a host that is down is printed once.
