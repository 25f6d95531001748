site_name: firth
site_description: Word vectors from your own English or Chinese text, in seconds
site_dir: build/manual
strict: true
use_directory_urls: false  # so that the pages open from a folder too
exclude_docs: hooks/
watch: [src, examples, README.md, README.zh.md, CHANGELOG.md, CONTRIBUTING.md]

validation:
  links:
    anchors: warn
    absolute_links: warn
    unrecognized_links: warn

theme:
  name: material
  font: false  # a reader's browser fetches nothing from elsewhere
  features: [content.code.copy, navigation.footer, navigation.tabs, toc.integrate]  # the last leaves the width to the code
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # the anchors that GitHub makes

hooks:
  - docs/hooks/repository_pages.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/hooks/public_members.py, docs/hooks/plain_signatures.py]
            docstring_section_style: list
            docstring_options: {returns_multiple_items: false, returns_named_value: false}
            filters: ["!^_"]
            inherited_members: true
            line_length: 80
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_overloads: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Start:
      - Overview: README.md
      - A tour: tour.md
      - choosing.md
      - from-gensim.md
      - from-fasttext.md
      - glossary.md
      - 中文简介: README.zh.md
      - 中文导览: tour.zh.md
  - Jobs:
      - vectors.md
      - classifying.md
      - searching.md
      - tasks.md
      - matching.md
      - comparing.md
      - exploring.md
      - serving.md
      - terms.md
      - adapting.md
      - distilling.md
      - scale.md
      - gpu.md
      - with-scikit-learn.md
      - with-pytorch.md
      - examples.md
  - Methods:
      - word2vec.md
      - counting.md
      - contrastive.md
      - language-models.md
      - bert-and-gpt.md
      - published-models.md
      - pretraining.md
  - Reference:
      - Python:
          - api/functions.md
          - api/text.md
          - api/methods.md
          - api/models.md
          - api/results.md
          - api/types.md
      - command-line.md
      - corpora.md
      - files.md
      - task-data.md
      - evaluation.md
      - formats.md
      - onnx.md
      - benchmarks.md
      - internals.md
      - CONTRIBUTING.md
      - CHANGELOG.md
      - Licence: LICENSE.md
