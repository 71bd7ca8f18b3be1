---
release_summary: Each program is judged, and given its variables, in the place where it runs. There is a command for students, a role
  for PyTorch, JAX and TensorFlow, support for Windows, and a report with history. Nothing has run on an AMD GPU yet.
