site_name: matechoice
site_description: The Bayesian toolkit for learning how mates are chosen
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
validation:
  anchors: warn
  omitted_files: warn
hooks: [docs/hooks.py]
exclude_docs: "*.py"
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [build/api]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            docstring_section_style: list
nav:
  - Start: index.md
  - Matching:
      - Tutorial: matching/tutorial.md
      - Model: matching/model.md
  - Screening:
      - Tutorial: screening/tutorial.md
      - Model: screening/model.md
  - Couples:
      - Tutorial: couples/tutorial.md
      - Model: couples/model.md
      - Comparing rules: couples/comparing-rules.md
  - Every family:
      - checking.md
      - input.md
      - saved-files.md
      - extending.md
      - clusters.md
  - Reference:
      - reference.md
      - validation.md
      - speed.md
      - architecture.md
