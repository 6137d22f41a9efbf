site_name: tellapart
site_description: Question answering with a knowledge graph, for Hugging Face

theme:
  name: material
  font: false  # The site makes no request to another host.
  features: [navigation.sections, content.code.copy]

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - open-questions.md
      - graphs.md
      - datasets.md
      - training.md
      - answering.md
      - cpace.md
      - serving.md
  - Reference:
      - python.md
      - file-formats.md
      - papers.md
      - architecture.md
  - Measurements:
      - results.md
      - performance.md

exclude_docs: "*.py*"

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.highlight
  - pymdownx.snippets:
      check_paths: true
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.typing]  # Made by `make docs`.
          options:
            allow_inspection: false
            docstring_style: google
            docstring_options:  # One entry may describe several fields, or an inherited one.
              warn_unknown_params: false
              warn_missing_types: false
            extensions: [docs/docstring_examples.py]
            filters: ["!^_", "^__(init|call)__$"]
            inherited_members: [__init__, from_backbone, push_to_hub, save]
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
