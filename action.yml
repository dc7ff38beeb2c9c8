name: buildguard
description: Keep the parallel builds of this job inside the runner's memory
branding:
  icon: shield
  color: green

inputs:
  tarball:
    description: A release tarball to install. Without one, buildguard is built from this action's source.
    default: ''
  cache:
    description: Whether to keep the history of compiles, and the report to compare with, from one run to the next, true or false.
    default: 'true'
  cache-key:
    description: Text that keeps the histories of a matrix's jobs apart.
    default: ''

runs:
  using: composite
  steps:
    - id: install
      shell: bash
      env:
        TARBALL: ${{ inputs.tarball }}
        CACHE: ${{ inputs.cache }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/install"'

    # A cache cannot be overwritten, so each run saves under a new key and restores the latest.
    # The path is read again when the job ends. Inside another composite action, the runner has lost
    # the steps' outputs by then (actions/runner#2009), but it still has the environment.
    - if: steps.install.outputs.cache == 'true'
      uses: actions/cache@v4
      with:
        path: ${{ env.ACTION_BUILDGUARD_HISTORY }}
        key: buildguard-${{ runner.arch }}-${{ github.job }}-${{ inputs.cache-key }}/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: buildguard-${{ runner.arch }}-${{ github.job }}-${{ inputs.cache-key }}/

    # Only a JavaScript action can run when the job ends, and `uses` takes only a fixed path from the
    # workspace. So the install script has copied that action there.
    - uses: ./../.buildguard-summary
