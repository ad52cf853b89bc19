name: Set up tfdeps
description: Install a release of tfdeps, check its checksum, and cache its store.

inputs:
  version:
    description: The exact release to install, such as 1.2.3 or v1.2.3.
    required: true
  checksum:
    description: >-
      The SHA-256 that the archive must have, beside matching the release's own list.
      For a job that runs on several platforms, give one for each, separated by spaces or line breaks.
    default: ""
  stand-in:
    description: If true, put links named terraform and tofu that run tfdeps first on the PATH.
    default: "false"
  cache:
    description: If true, restore the store now, and save it when the job has succeeded.
    default: "true"
  cache-key:
    description: Text that keeps this job's cache apart from those of jobs that work on other root modules.
    default: default
  download-url:
    description: The HTTPS address below which each release has a folder, such as v1.2.3.
    default: https://github.com/tfdeps/tfdeps/releases/download

outputs:
  path:
    description: The installed program.
    value: ${{ steps.install.outputs.path }}
  cache-hit:
    description: It is true if a store was restored that was saved for the same lock files.
    value: ${{ steps.cache.outputs.cache-hit }}

runs:
  using: composite
  steps:
    - id: install
      name: Install tfdeps
      shell: bash
      # Inputs go through the environment. Written into the command, they would be run as code.
      env:
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_CHECKSUM: ${{ inputs.checksum }}
        INPUT_STAND_IN: ${{ inputs.stand-in }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_DOWNLOAD_URL: ${{ inputs.download-url }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh"

    - id: cache
      name: Cache the store
      if: steps.install.outputs.store != ''
      uses: actions/cache@v4
      with:
        path: ${{ steps.install.outputs.store }}
        key: >-
          tfdeps-${{ runner.os }}-${{ runner.arch }}-${{ inputs.cache-key }}--${{
          hashFiles('**/.terraform.lock.hcl', '**/.terraform.modules.lock.hcl') }}
        restore-keys: tfdeps-${{ runner.os }}-${{ runner.arch }}-${{ inputs.cache-key }}--
