# Fuzzes the kernels on a GPU every night, from the corpus of the nights before.
# Copy it to .github/workflows/. It expects warpcheck as a submodule, in warpcheck/, and a
# self-hosted runner with the label gpu.
name: Nightly campaign

on:
  schedule:
    - cron: "17 22 * * *"
  workflow_dispatch:
    inputs:
      time:
        description: How long to fuzz, up to 8h
        default: 8h

permissions:
  contents: read

# One at a time, so that each starts from the last one's corpus.
concurrency: warpcheck-campaign

env:
  # The file with your subjects.
  SUBJECTS: tests/subjects.cu
  DURATION: ${{ inputs.time || '8h' }}

jobs:
  fuzz:
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 540
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
          persist-credentials: false

      - name: Restore the corpus
        uses: actions/cache/restore@v4
        with:
          path: campaign/corpus
          key: corpus-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: corpus-

      # With exec, a cancelled run's signal reaches the campaign, which then finishes cleanly.
      - name: Fuzz
        run: >
          exec warpcheck/run fuzz --target cuda --load "$SUBJECTS" --time "$DURATION"
          --out campaign

      - name: Save the corpus
        if: always() && hashFiles('campaign/shards/*.json') != ''
        uses: actions/cache/save@v4
        with:
          path: campaign/corpus
          key: corpus-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Write the report
        if: always() && hashFiles('campaign/shards/*.json') != ''
        run: warpcheck/run report campaign --out campaign/report.html

      - name: Upload the report and the findings
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: campaign
          path: |
            campaign
            !campaign/corpus
          if-no-files-found: ignore
