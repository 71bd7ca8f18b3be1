---
security_fixes:
  - rocm_python - the login of ``rocm_python_mirror`` no longer reaches an environment's owner, who could read it during a
    run and after a killed one. Change that password or token if an ordinary account owns one of your environments.
  - rocm_python, rocm_sdk, rocm_driver - a token in a mirror's path was printed, and every account on a host could read it
    in ``state.json``, the package sources and the list of processes. Change it, and clear it from logs, fact caches and
    copies of reports. The next ``gpulab.rocm.site`` cleans the host's record and the report.
  - rocm_python, rocm_tensile - a role that is used alone no longer quotes a pack or an environment of the wrong shape, and
    the modules no longer repeat the login of ``python_mirror`` with ``-vvv``. Nor is the end of a pack's URL shown where
    it is a token. Change a secret that such output has shown.
breaking_changes:
  - rocm_sdk, rocm_driver - a ``rocm_sdk_mirror`` whose path looks like a token is refused. Give the token as a login
    (``TOKEN@``), or end the URL with ``?public`` if the path is no secret.
  - rocm_python - findings do not name a mirror whose path looks like a token. End the URL with ``?public`` if the path
    is no secret, and with ``?secret`` if it is a secret that reads like words.
  - rocm_python - a mirror with a login or a secret path is reached with root's proxy and certificates, not with the
    owner's. Move such settings to ``/etc/pip.conf``, the system's certificates or the play's ``environment``.
    ``trusted-host`` and ``client-cert`` do not apply to it.
  - rocm_python - each host lists itself in an environment that the role made or that lies on a network file system, which
    shows as one change. Run ``gpulab.rocm.site`` on all hosts that share a home before you use ``absent`` on one of them.
minor_changes:
  - rocm_python - the packages for another card are added to AMD's build in an environment that the role made or that is
    shared, with no need for ``rocm_python_replace``.
bugfixes:
  - rocm_python - hosts that share an environment wait for each other, also without shared locks, and keep the code of
    each other's cards. ``absent`` deletes it only when the last of them gives it up.
  - rocm_python - pip ends with a run that is killed.
