"""Workarounds and the playbook, worked out on reading from the steps that stand."""
