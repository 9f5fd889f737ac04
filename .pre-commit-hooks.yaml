# Manifests refer to each other, so both hooks check the whole workspace rather than the changed files.
- id: nightdesk-validate
  name: nightdesk validate
  description: Checks the manifests, with a nightdesk that pre-commit builds.
  entry: nightdesk validate
  language: rust
  files: \.ya?ml$
  pass_filenames: false
- id: nightdesk-validate-system
  name: nightdesk validate
  description: Checks the manifests, with the nightdesk in PATH.
  entry: nightdesk validate
  language: system
  files: \.ya?ml$
  pass_filenames: false
