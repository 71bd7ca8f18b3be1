---
# For a play that stops, or skips the role, before the test registers its result.
rocm_smoke_test_result:
  passed: false
