# The manual as a site: `mkdocs serve` shows it, and `mkdocs build` writes it to build/site.
site_name: simwarp
site_description: Run, check and time GPU programs on a CPU, warp by warp
site_dir: build/site
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

# Paths start at the repository's root, and may be patterns.
nav:
  - Start:
      - Overview: README.md
      - docs/getting-started.md
      - docs/platforms.md
      - docs/glossary.md
      - CHANGELOG.md
  - Run a program:
      - CUDA:
          - docs/programs.md
          - docs/builds.md
          - docs/libraries.md
          - docs/textures.md
          - docs/cuda-samples.md
      - One kernel:
          - docs/cuda-cpp.md
          - docs/python-kernels.md
          - docs/triton.md
      - AMD and Ascend:
          - docs/hip-programs.md
          - docs/hip.md
          - docs/triton-amd.md
          - docs/ascend-c.md
  - Test a library:
      - docs/pytest.md
      - docs/ci.md
      - docs/pytorch.md
      - docs/cupy.md
      - docs/triton-suites.md
  - Find a bug:
      - docs/checking.md
      - docs/tracing.md
      - docs/porting.md
  - Make it faster:
      - docs/timing.md
      - docs/sweeps.md
      - docs/timing-model.md
      - docs/timing-accuracy.md
  - Teach:
      - docs/teaching.md
      - The course: notebooks/README.md
      - Lessons:
          - notebooks/*.ipynb
  - Reference:
      - docs/cli.md
      - Python API:
          - docs/api.md
          - api/*.md
      - docs/limits.md
      - docs/speed.md
      - docs/targets.md
      - docs/versions.md
      - Instructions:
          - docs/arithmetic.md
          - docs/tensor-cores.md
          - docs/warpgroups.md
          - docs/asynchronous-copies.md
          - docs/clusters.md
          - isa/ptx-support.md
          - All instructions: isa/instructions.md
      - Kernel libraries:
          - docs/warp-exchange.md
          - docs/store-paths.md
          - docs/routing.md
          - docs/ascend.md
      - Working on simwarp:
          - CONTRIBUTING.md
          - docs/architecture.md

not_in_nav: notebooks/solutions/  # the lessons link to them

hooks:
  - docs/site/reference.py
  - docs/site/lessons.py
  - docs/site/layout.py
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md, isa, notebooks]

theme:
  name: material
  font: false  # a reader's browser asks no other host for anything
  icon:
    logo: material/memory
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: material/weather-night, name: Use the dark theme}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: material/weather-sunny, name: Use the light theme}
extra_css: [docs/site/style.css]
extra_javascript: [docs/site/search.js]

plugins:
  - search:
      separator: '[\s\-,:=\[\]()"`/<>]+|__|\.(?!\d)'
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            members_order: alphabetical
            merge_init_into_class: true
            show_attribute_values: false
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_overloads: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

markdown_extensions:
  - md_in_html
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true
      toc_depth: 3
      # Anchors are spelled as on GitHub, so that one link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}
