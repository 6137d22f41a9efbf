site_name: tellapart
site_description: Question answering with a knowledge graph, for Hugging Face

theme:
  name: material
  font: false  # The site makes no request to another host.
  features: [navigation.sections, content.code.copy]

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How-to guides:
      - Ask a graph anything: open-questions.md
      - Use your own data: your-own-data.md
      - Correct a graph: correcting.md
      - Linking: linking.md
      - Train a model: training.md
      - Answer and evaluate: answering.md
      - Run CPACE: cpace.md
      - Run experiments: experiments.md
      - Change a layer: changing-a-layer.md
      - Serve a model: serving.md
      - Share on the Hub: sharing.md
      - Use Python: python.md
  - Reference:
      - File formats: file-formats.md
      - Data contract: data-contract.md
      - How your files are protected: your-files.md
      - Facts, passages and definitions: retrieval.md
      - Python API: api.md
  - How it works:
      - Architecture: architecture.md
      - The models: models.md
      - From paper to code: paper-to-code.md
  - Measurements:
      - Results: results.md
      - Performance: performance.md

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
            heading_level: 2
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
