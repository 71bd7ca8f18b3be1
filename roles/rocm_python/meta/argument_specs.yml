---
argument_specs:
  main:
    short_description: Install the PyTorch, JAX or TensorFlow that runs on the cards
    description:
      - Install the PyTorch, JAX or TensorFlow that runs on the cards.
    examples: |
      - name: Make an environment with the PyTorch that runs on the cards
        hosts: gpu
        vars:
          rocm_python_environments:
            - {path: /srv/venv, owner: student, packages: [transformers]}
        roles:
          - gpulab.rocm.rocm_python
    options:
      rocm_python_state:
        description: V(absent) deletes those of the listed environments that the role made, with all that is in
          them, once no other host uses them.
        type: str
        choices:
          - present
          - absent
        default: present
      rocm_python_environments:
        description: A list of the environments to make, or to install into.
        # raw, since Ansible quotes a value of another type. plugin_utils/_variables.py checks it.
        type: raw
        options:
          path:
            description: A venv, a uv or conda environment, or where to make a venv. C(~/) is the owner's home.
            type: str
            required: true
          owner:
            description: The account to work as. By default, whoever owns the folder, or the one that it would lie in.
            type: str
          frameworks:
            description: Any of V(torch), V(jax) and V(tensorflow); V(torch) if not given.
            type: raw
          packages:
            description: More requirements, as pip takes them. They cannot change a framework's build.
            type: raw
          wheels:
            description: Wheel files on the controller. One that holds a framework is taken in the place of an index.
            type: list
            elements: str
          python:
            description: The version for a new venv, such as V(3.12), among the system's. By default, the one with
              the best build.
            type: raw
        default: []
      rocm_python_replace:
        description: Allow replacing a build that does not work on the cards.
        type: bool
        default: false
      rocm_python_mirror:
        description: An http or https URL, perhaps with a login, that stands in for the wheel indexes and PyPI. A
          path that looks like a token is kept secret; C(?secret) or C(?public) at the end says what it is.
        # raw, since Ansible quotes a value of another type. plugin_utils/_variables.py checks it.
        type: raw
        default: ""
      rocm_python_timeout:
        description: Seconds that one call of pip, or the wait for another run in the same environment, may take.
        type: int
        default: 7200
