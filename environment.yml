# conda provides Python and gensim, of which PyPI has no build for Python 3.14. pip then installs
# the kit and the dependencies of pyproject.toml.
name: diatom-kit
channels:
  - conda-forge
dependencies:
  - python=3.14
  - gensim>=4.4
  - pip
  - pip:
      - -e .
