---
title: gpulab.rocm
changes_file: changelog.yaml
changes_format: combined
notesdir: fragments
keep_fragments: false
changelog_nice_yaml: true
