---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release.
    release_date: "2026-12-25"
  1.1.0:
    changes:
      release_summary: No run leaves a host worse. docs/guarantees.md has the guarantees and their limits.
      minor_changes:
        - rocm_driver_source defaults to auto, which keeps the installed driver. Name inbox to remove the DKMS driver.
        - rocm_sdk_mirror and the URL of a pack may hold a login.
        - There are two new findings, install_alterable and override_contested.
      security_fixes:
        - Root reads and writes through a path that an ordinary account can alter only with that account's rights.
        - No ordinary account can hold a lock that a run waits for.
        - Passwords and tokens in URLs stay out of the output and the reports. Change any that 1.0.0 was given.
      bugfixes:
        - A lost connection stops and fails its host, and a silent one no longer holds up a reboot.
        - A migration fetches the new packages before it removes the old, and a role owns only the packages that it installed.
        - An override that is set stays until it is withdrawn on request, or is no longer needed.
        - A damaged state.json is refused, and an edited block in /etc/environment costs no line of anyone else's.
        - A compute GPU with no route fails the smoke test, and roles are checked first under --tags too.
    release_date: "2026-12-26"
