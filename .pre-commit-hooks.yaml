- id: autotok-validate
  name: autotok validate
  description: Check the tokenizer folders of this repository
  language: python
  entry: autotok validate
  args: [.]
  # A file is judged along with the others of its folder, so the hook takes folders and not the changed files.
  pass_filenames: false
  files: '(^|/)(tokenizer\.json|[a-z_]*config\.json|special_tokens_map\.json|added_tokens\.json|vocab[^/]*|merges\.txt|chat_template\.json|[^/]*\.(model|tiktoken|jinja))$'
