---
# Three bare Debian hosts with simulated GPUs, reached over ssh. LAB_IMAGE names a stock image to use instead.
ansible:
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/.lab/molecule/inventory.json
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections:${MOLECULE_PROJECT_DIRECTORY}/.lab/collections
    ANSIBLE_INJECT_FACT_VARS: "false"
    ANSIBLE_DISPLAY_SKIPPED_HOSTS: "false"
    PYTHONPATH: ${MOLECULE_PROJECT_DIRECTORY}/tests
prerun: false
verifier:
  name: testinfra
  env:
    PYTHONPATH: ${MOLECULE_PROJECT_DIRECTORY}/tests
  options:
    v: true
scenario:
  test_sequence:
    - destroy
    - create
    - check
    - verify tests/bare
    - side_effect
    - verify tests/before
    - converge
    - idempotence
    - verify tests/after
    - side_effect uninstall.yml
    - verify tests/bare
    - destroy
