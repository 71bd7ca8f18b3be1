minor_changes:
  - rocm_sdk - ``rocm_sdk_extra_versions`` keeps more of AMD's releases beside the main one. Each gets Tensile files and the
    smoke test, and ``rocm_sdk_remove_others`` and ``upgrade`` spare them.
  - rocm_sdk - a host that has no package lists yet is told so, and no longer that the repository lacks the packages.
bugfixes:
  - rocm_sdk - ``apt autoremove`` finds ``g++`` and the other general packages that the role brings, once the SDK is removed.
    One that someone else installs or marks stays.
  - rocm_sdk - AMD's links in ``/usr/bin``, such as ``hipcc``, follow ``/opt/rocm`` to a release that is not the newest.
