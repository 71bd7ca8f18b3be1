---
name: A report from a machine
description: A card that works, or one that does not. Both are wanted.
labels: [hardware]
body:
  - type: markdown
    attributes:
      value: >-
        Run `gpulab-rocm try PROGRAM` on something that should use the GPU, and then `gpulab-rocm capture PROGRAM`, as
        yourself. The capture leaves out names, addresses and secrets (`docs/capture.md`). Read it before you attach it.
  - type: input
    id: card
    attributes:
      label: The card
      placeholder: Radeon RX 6700 XT
    validations:
      required: true
  - type: dropdown
    id: outcome
    attributes:
      label: Did the program use the GPU?
      options: ["Yes", "No", "Yes, with wrong results or crashes", "I could not tell"]
    validations:
      required: true
  - type: textarea
    id: story
    attributes:
      label: What you ran, what you expected, and what `try` said
      description: Nothing is removed from what you paste here, so look for names and tokens.
    validations:
      required: true
  - type: textarea
    id: capture
    attributes:
      label: The capture
      description: Drop the `.tar.gz` here.
  - type: checkboxes
    id: consent
    attributes:
      label: Use as a test
      options:
        - label: The capture may be added to the project's tests, under the project's licence.
