site_name: tw-envs
use_directory_urls: false  # so that the site opens from disk
exclude_docs: /tools/
hooks: [docs/tools/hooks.py]
watch: [README.md, agents, examples, tw_envs]
theme:
  name: readthedocs
  highlightjs: false  # it would come from another site; Pygments colours the code instead
  navigation_depth: 2
extra_css: [manual.css]
not_in_nav: /source/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - toc: {permalink: true}
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            allow_inspection: false  # it reads the source and imports nothing, which keeps the build short
            docstring_style: sphinx
            docstring_section_style: list
            docstring_options: {warnings: false}  # it takes the fields of a NamedTuple for unknown parameters
            merge_init_into_class: true
            separate_signature: true
            show_source: false
            members_order: source
            filters: ["!^_"]
nav:
  - Home: index.md
  - tutorial.md
  - Games: [coin-collector.md, qait.md, quests.md, cooking.md, alfworld.md, own-games.md]
  - Guides: [new-game.md, new-wrapper.md, new-encoder.md, new-loss.md, language-models.md]
  - Using it: [interface.md, strings.md, textworld.md, agents.md, runs.md, benchmark.md, standard.md]
  - Findings: [results.md, value-against-policy.md, qait-verdicts.md]
  - Look-up: [reference-envs.md, reference-agents.md, glossary.md, formats.md, architecture.md]
