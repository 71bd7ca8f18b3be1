---
title: gpulab.rocm
changes_file: changelog.yaml
changes_format: combined
notesdir: fragments
keep_fragments: false
changelog_nice_yaml: true
changelog_filename_template: ../CHANGELOG.rst
changelog_filename_version_depth: 0
