# Copy this to .github/workflows/, and set the variable AUTOTOK_REPOSITORY to the URL of autotok's Git repository.
name: Tokenizer
on: pull_request
permissions:
  contents: read
jobs:
  tokenizer:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          lfs: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "git+$AUTOTOK_REPOSITORY"
        env:
          AUTOTOK_REPOSITORY: ${{ vars.AUTOTOK_REPOSITORY }}
      - name: Check every tokenizer folder
        run: autotok validate . --format github
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.base_ref }}
          path: .base
          lfs: true
      - name: Fail if the tokenizer in ./tokenizer behaves differently
        run: autotok diff .base/tokenizer tokenizer
