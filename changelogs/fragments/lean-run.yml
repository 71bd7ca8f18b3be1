---
minor_changes:
  - site - roles with nothing to do are left out, so a converged host shows fewer tasks.
  - rocm_facts - each finding has a ``subject_kind``.
  - rocm_sdk, rocm_tensile - a file that the controller lacks is refused before any change when the role is used alone too.
  - plan - a name in ``after`` that is not registered counts as a change, with a warning.
bugfixes:
  - rocm_facts - ``gpus[].container.environment`` has the override that a login would get with that GPU alone. There is
    none where the host's ROCm needs none, as for a gfx1031 on Debian 13. For an image with another ROCm, see ``donor``.
  - rocm_facts - ``cxx_headers_missing`` names the package that the role installs.
  - rocm_facts - ``installs[].protected`` is back, for the active install.
  - rocm_facts - a GRUB file or os-release that cannot be expanded costs one finding, and no longer fails the module.
  - ppfeaturemask, ttm_limit - no reboot is asked for where it would change nothing.
  - rocm_driver - a reboot stays due after the DKMS driver is installed or removed, until it happens.
  - smoke_test - a failure is not blamed on a finding about one of the user's programs.
  - binary_info - findings about a folder whose name only starts like the program's are left out.
  - rocm_sdk - a mirror may have an ``@`` in its path again.
